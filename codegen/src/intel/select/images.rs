//! The `__cruller_image_*` primitives of `builtins/opencl/image_gen.cl`.

use super::elements::Element;
use super::{Selector, unsupported};
use crate::intel::isa::Type;
use crate::intel::isa::message::Sampling;
use crate::intel::ssa::{Operation, Source};
use crate::ir;
use crate::primitive::Primitive;
use crate::{Error, Result};
use cruller_core::intel::payload::{MAX_SAMPLERS, Sampler, SamplerSource, SurfaceSource, Value as Slot};
use cruller_core::program::{Access, ArgumentKind};

const FOUR_CHANNELS: &[u32] = &[4; 4];

impl Selector<'_> {
    /// The argument that a value is, with no choice made on the way.
    fn argument_behind(&self, source: Source) -> Option<u32> {
        let is_it = |parameter| self.values.get(&parameter).is_some_and(|elements| elements[0].low == source);
        self.kernel.parameters().position(is_it).map(|index| index as u32)
    }

    pub(super) fn image_argument(&self, image: Source) -> Result<u32> {
        self.argument_behind(image).ok_or_else(|| Error::new("an image must be a kernel argument"))
    }

    fn sampler_index(&mut self, bits: Source) -> Result<u8> {
        let source =
            bits.bits().map(SamplerSource::Literal).or_else(|| self.argument_behind(bits).map(SamplerSource::Argument));
        let source = source.ok_or_else(|| Error::new("a sampler must be a kernel argument or a constant"))?;
        let samplers = &mut self.needs.samplers;
        let index = samplers.iter().position(|sampler| sampler.source == source).unwrap_or(samplers.len());
        if index >= MAX_SAMPLERS as usize {
            return Err(format!("a kernel can use at most {MAX_SAMPLERS} samplers").into());
        } else if index == samplers.len() {
            samplers.push(Sampler { index: index as u32, source });
        }
        Ok(index as u8)
    }

    pub(super) fn image_call(&mut self, call: ir::Value, primitive: Primitive) -> Result<Vec<Element>> {
        let arguments = call.arguments().map(|argument| self.elements(argument)).collect::<Result<Vec<_>>>()?;
        let words: Vec<_> = arguments.concat().iter().map(|element| element.low).collect();
        let image = self.image_argument(words[0])?;
        if let Primitive::Image(property) = primitive {
            return Ok(vec![self.payload(Slot::Image(image, property), 4, 0).into()]);
        }
        let surface = self.surface_index(SurfaceSource::Image(image))?;
        // The image is followed by how many coordinates count, four of them, and a sampler or a colour.
        let count = words[1].bits().ok_or_else(|| unsupported(call))? as usize;
        let (mut sources, rest) = (words[2..2 + count].to_vec(), &words[6..]);
        let has_level_zero = self.context.platform.features.samples_level_zero;
        let is_read_only =
            matches!(self.signature.arguments[image as usize].kind, ArgumentKind::Image(_, Access::Read));
        let operation = match primitive {
            Primitive::ImageSample => {
                sources.splice(..0, (!has_level_zero).then_some(Source::ZERO));
                let sampling = if has_level_zero { Sampling::SampleLevelZero } else { Sampling::Sample };
                Operation::Sample { sampling, surface, sampler: self.sampler_index(rest[0])? }
            }
            // The sampler's cache would not see the kernel's own writes.
            Primitive::ImageLoad if is_read_only => {
                sources.splice(1..1, (!has_level_zero).then_some(Source::ZERO));
                let sampling = if has_level_zero { Sampling::LoadLevelZero } else { Sampling::Load };
                Operation::Sample { sampling, surface, sampler: 0 }
            }
            _ => {
                sources.extend(rest);
                Operation::Pixels { surface, coordinates: count as u8, is_write: !rest.is_empty() }
            }
        };
        let sizes = if operation.has_effect() { &[] } else { FOUR_CHANNELS };
        Ok(self.build.append(operation, Type::U32, sizes, &sources, None).into_iter().map(Element::from).collect())
    }
}
