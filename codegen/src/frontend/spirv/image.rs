//! Images and samplers.

use spirv::{ImageChannelDataType, ImageOperands, Op};

use super::call::{Argument, add_function, call_builtin};
use super::composite::{check_members, from_lanes, lanes};
use super::types::{Image, Shape};
use super::{Operation, Reader, ensure};
use crate::ir::{Builder, Linkage, Type, Value};
use crate::{Error, Result};

/// `CL_R` and `CL_SNORM_INT8`, from which SPIR-V counts channel orders and channel types.
const FIRST_CHANNEL_ORDER: i64 = 0x10b0;
const FIRST_CHANNEL_TYPE: i64 = 0x10d0;

impl Reader<'_> {
    pub(super) fn image(&self) -> Result<(Value, Image)> {
        let (value, ty) = self.typed_value()?;
        let Shape::Image(image) = ty.shape else { return Err(Error::new("an image is needed")) };
        Ok((value, image))
    }

    /// The image, its type and the sampler.
    fn sampled_image(&self) -> Result<(Value, Image, Value)> {
        let (pair, ty) = self.typed_value()?;
        let Shape::SampledImage(image) = ty.shape else { return Err(Error::new("a sampled image is needed")) };
        Ok((self.extract(pair, 0), image, self.extract(pair, 1)))
    }

    pub(super) fn image_value(&self, Operation { op, result, .. }: Operation) -> Result<Option<Value>> {
        let query = |name, first| -> Result<Value> {
            let (value, image) = self.image()?;
            let answer = self.builtin(name, &[Argument::Image(value, image)], self.context.int(32))?;
            self.same_lanes(self.sub(answer, self.context.i32(first)), result, false)
        };
        Ok(Some(match op {
            Op::SampledImage => {
                let pair = [self.image()?.0, self.opaque(Shape::Sampler)?];
                check_members(result, &pair)?;
                self.aggregate(result, pair)
            }
            Op::Image => self.sampled_image()?.0,
            Op::ImageSampleExplicitLod => {
                let (value, image, sampler) = self.sampled_image()?;
                self.read_image(value, image, Some(sampler), result)?
            }
            Op::ImageRead | Op::ImageFetch => {
                self.image().and_then(|(value, image)| self.read_image(value, image, None, result))?
            }
            Op::ImageQueryOrder => query("get_image_channel_order", FIRST_CHANNEL_ORDER)?,
            Op::ImageQueryFormat => query("get_image_channel_data_type", FIRST_CHANNEL_TYPE)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(result)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn image_statement(&self, op: Op) -> Result<Option<Value>> {
        if op != Op::ImageWrite {
            return Ok(None);
        }
        let (value, image) = self.image()?;
        let (coordinate, texel) = (self.coordinate(image)?, self.value()?);
        let operands = [value, coordinate, self.with_lane_count(texel, channels(image))];
        if let Some(suffix) = self.colour_suffix(texel.ty())? {
            return write(self, image, suffix, operands).map(Some);
        }
        // The choice needs blocks, which the module's phis do not expect, so it gets a function of its own.
        let function =
            add_function(self.module, "write_integers", self.context.void().function(&operands.map(Value::ty)));
        function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
        let parameters = [0, 1, 2].map(|index| function.parameter(index));
        let [entry, unsigned, signed] = [(); 3].map(|()| function.append_block());
        let builder = Builder::at_end(entry);
        builder.branch(has_unsigned_channels(&builder, parameters[0], image)?, unsigned, signed);
        for (block, suffix) in [(unsigned, "ui"), (signed, "i")] {
            builder.move_to_end(block);
            write(&builder, image, suffix, parameters)?;
            builder.ret(None);
        }
        Ok(Some(self.call(function, &operands)))
    }

    /// Cuts a vector short, or pads it with zeros.
    fn with_lane_count(&self, value: Value, count: u32) -> Value {
        if value.ty().member_count() == u64::from(count) {
            return value;
        }
        let mut lanes = lanes(self, value);
        lanes.resize(count as usize, value.ty().scalar().zero());
        from_lanes(self, &lanes)
    }

    /// The next operand, with as many components as OpenCL C has for this image.
    fn coordinate(&self, image: Image) -> Result<Value> {
        let coordinate = self.value_that("a coordinate", |ty| ty.scalar_bits() == 32)?;
        let count = (image.dimensions + u32::from(image.is_array)).next_power_of_two();
        Ok(self.with_lane_count(coordinate, count))
    }

    /// Reads the image operands. Gives the end of the built-in's name; `None` if the image's channel type decides.
    fn colour_suffix(&self, texel: Type) -> Result<Option<&'static str>> {
        let operands = ImageOperands::from_bits_retain(self.operands.optional().unwrap_or(0));
        Ok(match (texel.scalar().float_bits(), texel.scalar().int_bits()) {
            (Some(16), _) => Some("h"),
            (Some(32), _) => Some("f"),
            (_, Some(32)) if operands.contains(ImageOperands::ZERO_EXTEND) => Some("ui"),
            (_, Some(32)) => operands.contains(ImageOperands::SIGN_EXTEND).then_some("i"),
            _ => return Err(Error::new("no image has texels of this type")),
        })
    }

    fn read_image(&self, value: Value, image: Image, sampler: Option<Value>, result: Type) -> Result<Value> {
        let mut arguments = vec![Argument::Image(value, image)];
        arguments.extend(sampler.map(|sampler| Argument::Named(sampler, "ocl_sampler")));
        arguments.push(Argument::Signed(self.coordinate(image)?));
        let texel = if image.is_depth { result.scalar() } else { result.scalar().vector(channels(image)) };
        let read = |suffix| self.builtin(&format!("read_image{suffix}"), &arguments, texel);
        let texel = match self.colour_suffix(result)? {
            Some(suffix) => read(suffix)?,
            None => self.select(has_unsigned_channels(self, value, image)?, read("ui")?, read("i")?),
        };
        Ok(self.with_lane_count(texel, result.member_count() as u32))
    }

    fn image_size(&self, result: Type) -> Result<Value> {
        ensure(result.scalar().is_int(), "the result is no integer")?;
        let (value, image) = self.image()?;
        let extents = [("width", 32), ("height", 32), ("depth", 32)].into_iter().take(image.dimensions as usize);
        let ask = |(name, bits)| {
            let size =
                self.builtin(&format!("get_image_{name}"), &[Argument::Image(value, image)], self.context.int(bits))?;
            Ok(self.resize(size, result.scalar(), false))
        };
        let sizes = extents.chain(image.is_array.then_some(("array_size", 64))).map(ask).collect::<Result<Vec<_>>>()?;
        Ok(self.with_lane_count(from_lanes(self, &sizes), result.member_count() as u32))
    }
}

fn has_unsigned_channels(builder: &Builder, value: Value, image: Image) -> Result<Value> {
    let int = builder.context.int(32);
    let channel_type = call_builtin(builder, "get_image_channel_data_type", &[Argument::Image(value, image)], int)?;
    let first_unsigned = FIRST_CHANNEL_TYPE + ImageChannelDataType::UnsignedInt8 as i64;
    Ok(builder.not(builder.below(channel_type, int.const_int(first_unsigned))))
}

fn write(builder: &Builder, image: Image, suffix: &str, [value, coordinate, texel]: [Value; 3]) -> Result<Value> {
    let arguments =
        [Argument::Image(value, image), Argument::Signed(coordinate), Argument::number(texel, suffix != "ui")];
    call_builtin(builder, &format!("write_image{suffix}"), &arguments, builder.context.void())
}

fn channels(image: Image) -> u32 {
    if image.is_depth { 1 } else { 4 }
}
