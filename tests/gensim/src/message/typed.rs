//! The data port's messages for images: typed reads, writes and atomics, and media blocks.

use super::atomic::Atomic;
use super::dataport::{Direction, channels};
use super::{Message, Ports, ROW};
use crate::bits::{Bits, lanes};
use crate::report::{Outcome, fail, require};
use crate::surface::Image;

/// Typed messages always have eight lanes.
const SIMD: usize = 8;

/// The lanes and coordinates of a typed message.
struct Texels {
    image: Image,
    lanes: u32,
    /// How many of U, V, R and LOD the message carries. The rest are zero.
    coordinates: usize,
}

impl Texels {
    /// `data` and `reply` are the registers that follow the coordinates and that come back.
    fn new(message: &Message, ports: &Ports, upper: bool, (data, reply): (usize, usize)) -> Outcome<Self> {
        require!(message.header() == 1 || ports.config.model.generation > 8, Message, "it needs a header before Gen9");
        let coordinates = message.length().saturating_sub(message.header() + data).clamp(1, 4);
        message.expect(message.header() + coordinates + data, reply)?;
        let header_mask = if message.header() == 1 { message.field(7, 0xffff, "the header's mask")? } else { u32::MAX };
        // A SIMD16 instruction picks its half of the channels with the slot group. A SIMD8 one has only its own.
        let shift = if upper { SIMD } else { 0 };
        let channels = if message.exec_size > SIMD { message.lanes >> shift } else { message.lanes };
        Ok(Texels {
            image: ports.surface(message)?.image()?,
            lanes: channels & header_mask >> shift & 0xff,
            coordinates,
        })
    }

    fn data_start(&self, message: &Message) -> usize {
        (message.header() + self.coordinates) * ROW
    }

    fn address(&self, message: &Message, lane: usize) -> Outcome<Option<u64>> {
        let coordinate = |index: usize| match index < self.coordinates {
            true => message.dword((message.header() + index) * ROW + lane, "a coordinate"),
            false => Ok(0),
        };
        let mut position = [0; 3];
        for (index, value) in position[..self.image.coordinate_count()].iter_mut().enumerate() {
            *value = i64::from(coordinate(index)? as i32);
        }
        let level = if self.image.levels() > 1 { coordinate(3)? } else { 0 };
        Ok(self.image.texel_address(position, level))
    }
}

pub fn transfer(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    let upper = match message.descriptor.bits(13, 12) {
        _ if ports.config.model.precedes_haswell() => message.descriptor.bit(13),
        1 => false,
        2 => true,
        _ => fail!(Unknown, "typed messages are simulated only with the two SIMD8 slot groups"),
    };
    let present = channels(message)?;
    let count = present.count_ones() as usize;
    let texels =
        Texels::new(message, ports, upper, if direction == Direction::Read { (0, count) } else { (count, 0) })?;
    let format = texels.image.format;
    for lane in lanes(texels.lanes) {
        let address = texels.address(message, lane)?;
        if direction == Direction::Read {
            let color = format.decode(address.map_or(Ok(0), |address| ports.read_texel(address, format.size()))?);
            for (position, channel) in lanes(present).enumerate() {
                message.reply(position * ROW + lane, 4, color[channel].into(), 0);
            }
        } else if let Some(address) = address {
            let mut color = [0; 4];
            for (position, channel) in lanes(present).enumerate().filter(|&(_, channel)| format.stores(channel)) {
                color[channel] = message.dword(texels.data_start(message) + position * ROW + lane, "the color")?;
            }
            ports.traffic.write(address, format.size());
            ports.memory.write(address, &format.encode(color).to_le_bytes()[..format.size()])?;
        }
    }
    Ok(())
}

pub fn atomic(message: &mut Message, ports: &mut Ports, atomic: Atomic) -> Outcome {
    let texels = Texels::new(message, ports, message.descriptor.bit(12), atomic.lengths(SIMD))?;
    require!(texels.image.format.size() == atomic.size, Message, "a typed atomic needs a surface of 32-bit texels");
    for lane in lanes(texels.lanes) {
        let address = texels.address(message, lane)?;
        atomic.perform(message, (texels.data_start(message), SIMD, lane), |change| {
            let Some(address) = address else { return Ok(0) };
            ports.traffic.touch(address);
            ports.memory.update(address, atomic.size, change)
        })?;
    }
    Ok(())
}

/// Moves a rectangle of bytes. A read past the edge repeats the edge's texels, and a write there is dropped.
pub fn media_block(message: &mut Message, ports: &mut Ports, direction: Direction) -> Outcome {
    require!(message.header() == 1, Message, "a media block message needs a header");
    let image = ports.surface(message)?.image()?;
    let [left, top] = [message.dword(0, "the block's X")?, message.dword(1, "the block's Y")?].map(|at| at as i32);
    let extent = message.field(2, 0x003f_003f, "the block's size")?;
    let (width, height) = (extent.bits(5, 0) as usize + 1, extent.bits(21, 16) as usize + 1);
    let pitch = width.next_power_of_two().max(4);
    let registers = (pitch * height).div_ceil(4 * ROW);
    match direction {
        Direction::Read => message.expect(1, registers)?,
        Direction::Write => message.expect(1 + registers, 0)?,
    }
    let (texel_size, [columns, rows, _]) = (image.format.size() as i64, image.extent(0));
    for (row, first) in (0..height).flat_map(|row| (0..width).step_by(4).map(move |first| (row, first))) {
        let index = (row * pitch + first) / 4;
        let mut dword = 0;
        for byte in 0..(width - first).min(4) {
            let (x, y) = (i64::from(left) + (first + byte) as i64, i64::from(top) + row as i64);
            let (column, within) = (x.div_euclid(texel_size), x.rem_euclid(texel_size) as u64);
            if direction == Direction::Read {
                let address = image.texel_address([column.clamp(0, columns - 1), y.clamp(0, rows - 1), 0], 0);
                dword |= address.map_or(Ok(0), |address| ports.read_texel(address + within, 1))? << (8 * byte);
            } else if let Some(address) = image.texel_address([column, y, 0], 0) {
                let value = message.field(ROW + index, 0xff << (8 * byte), "the data")? >> (8 * byte);
                ports.traffic.write(address + within, 1);
                ports.memory.store(address + within, 1, value.into())?;
            }
        }
        if direction == Direction::Read {
            message.reply(index, 4, dword as u64, 0);
        }
    }
    Ok(())
}

impl Ports<'_> {
    pub(super) fn read_texel(&mut self, address: u64, size: usize) -> Outcome<u128> {
        let mut bytes = [0; 16];
        self.traffic.read(address, size)?;
        self.memory.read(address, &mut bytes[..size])?;
        Ok(u128::from_le_bytes(bytes))
    }
}
