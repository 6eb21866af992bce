//! The sampler: loads by integer coordinates, and filtered samples at an explicit level of detail.

use super::{Message, Ports, ROW};
use crate::bits::{Bits, lanes, sign_extend};
use crate::eu::rounding::{self, Rounding};
use crate::isa::Type;
use crate::report::{Outcome, fail, require};
use crate::surface::{Color, Image};

const SAMPLER_STATE_SIZE: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Sample,
    Load,
    Size,
}

/// The parameters of a message, in the order of its payload.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameter {
    U,
    V,
    R,
    Lod,
}

fn decode(descriptor: u32, generation: u8) -> Outcome<(Kind, &'static [Parameter])> {
    use Parameter::*;
    Ok(match (descriptor.bits(16, 12), generation) {
        // A compute thread has no derivatives, so a plain sample is at level zero too.
        (0, _) | (24, 9..) => (Kind::Sample, &[U, V, R]),
        (2, _) => (Kind::Sample, &[Lod, U, V, R]),
        (7, ..9) => (Kind::Load, &[U, Lod, V, R]),
        (7, _) => (Kind::Load, &[U, V, Lod, R]),
        (26, 9..) => (Kind::Load, &[U, V, R]),
        (10, _) => (Kind::Size, &[Lod]),
        (other, _) => fail!(Unknown, "sampler message {other} does not exist on Gen{generation} or is not simulated"),
    })
}

pub fn deliver(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let descriptor = message.descriptor;
    let (kind, parameters) = decode(descriptor, ports.config.model.generation)?;
    let simd = match (descriptor.bits(18, 17), descriptor.bit(29)) {
        (0, false) if kind == Kind::Load && ports.config.model.generation < 9 => return load_pair(message, ports),
        (1, false) => 8,
        (2, false) => 16,
        _ => fail!(Unknown, "the sampler is simulated only as SIMD8 and SIMD16, with 32-bit parameters"),
    };
    let controls = if message.header() == 1 { message.field(2, 0xffff, "the header's channel mask")? } else { 0 };
    let offsets = [8, 4, 0].map(|low| sign_extend(controls.bits(low + 3, low).into(), 4));
    let supplied = (message.length() - message.header()) * ROW / simd;
    let image = ports.surface(message)?.image()?;
    let sampler = if kind == Kind::Sample { Some(Sampler::read(message, ports)?) } else { None };
    let mut colors = [Color::default(); 16];
    for lane in lanes(message.enabled(simd)) {
        // Parameters that the message leaves off its end are zero.
        let parameter = |wanted| match parameters.iter().position(|&parameter| parameter == wanted) {
            Some(position) if position < supplied => {
                message.dword(message.header() * ROW + position * simd + lane, "a sampler parameter")
            }
            _ => Ok(0),
        };
        let lod = parameter(Parameter::Lod)?;
        let mut coordinates = [0; 3];
        for (value, wanted) in
            coordinates[..image.coordinate_count()].iter_mut().zip([Parameter::U, Parameter::V, Parameter::R])
        {
            *value = parameter(wanted)?;
        }
        colors[lane] = match &sampler {
            Some(sampler) => image.swizzle(sampler.sample(
                ports,
                &image,
                coordinates.map(f32::from_bits),
                f32::from_bits(lod),
                offsets,
            )?),
            None if kind == Kind::Load => {
                let position = [0, 1, 2].map(|axis| i64::from(coordinates[axis] as i32) + offsets[axis]);
                image.swizzle(fetch(ports, &image, position, lod)?.unwrap_or(image.format.decode(0)))
            }
            None => {
                let [width, height, depth] = image.extent(lod.min(31)).map(|size| size as u32);
                [width, height, depth, image.levels()]
            }
        };
    }
    let integers = kind == Kind::Size || image.format.is_integer();
    reply(message, simd, !controls.bits(15, 12) & 0xf, &colors, integers, ports.config.model.generation)?;
    Ok(match kind {
        Kind::Sample => "sampler_sample",
        Kind::Load => "sampler_load",
        Kind::Size => "sampler_size",
    })
}

/// A SIMD4x2 load from a buffer: each half of one register starts with an index, and gets a whole color back.
fn load_pair(message: &mut Message, ports: &mut Ports) -> Outcome<&'static str> {
    let image = ports.surface(message)?.image()?;
    require!(image.is_buffer(), Unknown, "SIMD4x2 loads are simulated only for buffers");
    message.expect(message.header() + 1, 1)?;
    for first in [0, 4] {
        // Beignet fills only the half whose result it wants.
        let index = message.header() * ROW + first;
        let is_defined = message.payload.undefined[index] == 0;
        let position = [i64::from(message.payload.dwords[index] as i32), 0, 0];
        let texel = if is_defined { fetch(ports, &image, position, 0)? } else { None };
        for (channel, value) in image.swizzle(texel.unwrap_or(image.format.decode(0))).into_iter().enumerate() {
            message.reply(first + channel, 4, value.into(), if is_defined { 0 } else { u32::MAX });
        }
    }
    Ok("sampler_load")
}

fn reply(
    message: &mut Message,
    simd: usize,
    channels: u32,
    colors: &[Color],
    integers: bool,
    generation: u8,
) -> Outcome {
    let half = message.descriptor.bit(30);
    let registers_each = if half { 1 } else { simd / ROW };
    // From Gen9 on a reply is packed, and a short one drops its last channels.
    let packed = simd == 16 || generation > 8;
    let full_length = registers_each * if packed { channels.count_ones() as usize } else { 4 };
    let length = message.reply_length();
    require!(
        length == full_length || generation > 8 && length < full_length && length.is_multiple_of(registers_each),
        Message,
        "this message returns {full_length} registers, but its descriptor says {length}"
    );
    for (position, channel) in lanes(channels).enumerate().take(length / registers_each) {
        let start = ROW * registers_each * if packed { position } else { channel };
        for lane in lanes(message.enabled(simd)) {
            let value = colors[lane][channel];
            if !half {
                message.reply(start + lane, 4, value.into(), 0);
            } else if let Some(reply) = message.reply_start {
                let float = || rounding::narrow(Type::Hf, f32::from_bits(value).into(), Rounding::Nearest) as u16;
                let word = if integers { value as u16 } else { float() };
                message.registers.set_bytes(reply + 4 * start + 2 * lane, &word.to_le_bytes());
            }
        }
    }
    Ok(())
}

fn fetch(ports: &mut Ports, image: &Image, position: [i64; 3], level: u32) -> Outcome<Option<Color>> {
    let Some(address) = image.texel_address(position, level) else { return Ok(None) };
    ports.traffic.check_sampled(address, image.format.size())?;
    Ok(Some(image.format.decode(ports.read_texel(address, image.format.size())?)))
}

/// A `SAMPLER_STATE`.
struct Sampler([u32; 4]);

impl Sampler {
    fn read(message: &Message, ports: &Ports) -> Outcome<Self> {
        let table =
            if message.header() == 1 { message.field(3, !0x1f, "the sampler pointer")? } else { ports.tables.samplers };
        let index = u64::from(message.descriptor.bits(11, 8));
        let state = ports.memory.dwords(ports.tables.dynamic_base + u64::from(table) + index * SAMPLER_STATE_SIZE)?;
        require!(!state[0].bit(31), State, "sampler {index} is disabled");
        Ok(Sampler(state))
    }

    fn is_linear(&self, minifying: bool) -> Outcome<bool> {
        match if minifying { self.0[0].bits(16, 14) } else { self.0[0].bits(19, 17) } {
            filter @ (0 | 1) => Ok(filter == 1),
            filter => fail!(Unknown, "sampler filter {filter} is not simulated"),
        }
    }

    /// Applies an axis's address mode. The result may be outside the image, which means the border.
    fn wrap(&self, axis: usize, texel: i64, size: i64) -> Outcome<i64> {
        let low = 6 - 3 * axis as u32;
        let mode = self.0[3].bits(low + 2, low);
        let mirrored = |texel: i64| if texel < 0 { !texel } else { texel };
        Ok(match mode {
            0 => texel.rem_euclid(size),
            1 => mirrored((texel + size).rem_euclid(2 * size) - size),
            2 => texel.clamp(0, size - 1),
            4 => texel,
            5 => mirrored(texel).min(size - 1),
            _ => fail!(Unknown, "sampler address mode {mode} is not simulated"),
        })
    }

    fn border(&self, ports: &Ports, image: &Image) -> Outcome<Color> {
        let offset = if ports.config.model.generation == 7 { self.0[2] & !0x1f } else { self.0[2].bits(23, 6) << 6 };
        let color = ports.memory.dwords(ports.tables.dynamic_base + u64::from(offset))?;
        Ok(image.format.as_if_stored(color))
    }

    fn sample(&self, ports: &mut Ports, image: &Image, at: [f32; 3], lod: f32, offsets: [i64; 3]) -> Outcome<Color> {
        const LINEAR_MIP_FILTER: u32 = 3;
        let fixed_point = |bits: i64| bits as f32 / 256.0;
        let lod = lod + fixed_point(sign_extend(self.0[0].bits(13, 1).into(), 13));
        let lod = lod.min(fixed_point(self.0[1].bits(19, 8).into())).max(fixed_point(self.0[1].bits(31, 20).into()));
        let linear = self.is_linear(lod > 0.0)?;
        let lod = lod.min((image.levels() - 1) as f32);
        let mut level = |level: f32| self.filter(ports, image, at, level as u32, linear, offsets);
        match self.0[0].bits(21, 20) {
            0 => level(0.0),
            LINEAR_MIP_FILTER if lod.fract() != 0.0 => {
                let weight = f64::from(lod.fract());
                Ok(blend(&[(level(lod.floor())?, 1.0 - weight), (level(lod.ceil())?, weight)]))
            }
            _ => level((lod + 0.5).floor()),
        }
    }

    fn filter(
        &self,
        ports: &mut Ports,
        image: &Image,
        at: [f32; 3],
        level: u32,
        linear: bool,
        offsets: [i64; 3],
    ) -> Outcome<Color> {
        let (extent, axes) = (image.extent(level), image.dimensions());
        let normalized = !self.0[3].bit(10);
        let linear = linear && !image.format.is_integer();
        let (mut first, mut fractions) = ([0; 3], [0.0; 3]);
        for axis in 0..axes {
            let texels = if normalized { at[axis] * extent[axis] as f32 } else { at[axis] };
            let texels = f64::from(texels.clamp(-1e15, 1e15)) - if linear { 0.5 } else { 0.0 };
            (first[axis], fractions[axis]) = (texels.floor() as i64 + offsets[axis], texels - texels.floor());
        }
        if image.coordinate_count() > axes {
            first[axes] = (at[axes].round_ties_even() as i64).clamp(0, extent[axes] - 1);
        }
        let mut taps = [(Color::default(), 1.0); 8];
        let taps = &mut taps[..if linear { 1 << axes } else { 1 }];
        for (corner, (color, weight)) in taps.iter_mut().enumerate() {
            let mut position = first;
            for axis in 0..axes {
                let far = corner >> axis & 1;
                position[axis] = self.wrap(axis, first[axis] + far as i64, extent[axis])?;
                *weight *= if far == 1 { fractions[axis] } else { 1.0 - fractions[axis] };
            }
            *color = fetch(ports, image, position, level)?.map_or_else(|| self.border(ports, image), Ok)?;
        }
        Ok(if linear { blend(taps) } else { taps[0].0 })
    }
}

fn blend(taps: &[(Color, f64)]) -> Color {
    [0, 1, 2, 3].map(|channel| {
        let weighted = taps
            .iter()
            .filter(|tap| tap.1 != 0.0)
            .map(|(color, weight)| f64::from(f32::from_bits(color[channel])) * weight);
        (weighted.sum::<f64>() as f32).to_bits()
    })
}
