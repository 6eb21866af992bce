//! Samplers.

use super::prelude::*;
use crate::runtime::{Context, Object, Sampler};

/// `modes` are whether coordinates are normalised, the addressing mode and the filter mode.
fn create(
    context: Shared<Context>,
    modes: [u64; 3],
    properties: Vec<cl_sampler_properties>,
) -> Result<Shared<Sampler>> {
    ensure(context.capabilities().any(|device| device.images.is_some()), CL_INVALID_OPERATION, "no device has images")?;
    let [
        Ok(normalized @ (CL_FALSE | CL_TRUE)),
        Ok(addressing @ CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT),
        Ok(filter @ (CL_FILTER_NEAREST | CL_FILTER_LINEAR)),
    ] = modes.map(u32::try_from)
    else {
        return fail(CL_INVALID_VALUE, "a mode of the sampler is unknown");
    };
    Ok(Object::new(Sampler { context, normalized: normalized == CL_TRUE, addressing, filter, properties }))
}

#[apply(entry_point)]
fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Shared<Sampler>> {
    create(context.get()?, [normalized, addressing, filter].map(u64::from), Vec::new())
}

#[apply(entry_point)]
fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
) -> Result<Shared<Sampler>> {
    let (context, properties) = (context.get()?, properties.terminated(2));
    let [mut normalized, mut addressing, mut filter] = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
    for (name, value) in property_pairs(&properties, CL_INVALID_VALUE)? {
        match name.try_into() {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => normalized = value,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => addressing = value,
            Ok(CL_SAMPLER_FILTER_MODE) => filter = value,
            _ => return fail(CL_INVALID_VALUE, format!("unknown property {name:#x}")),
        }
    }
    create(context, [normalized, addressing, filter], properties)
}

#[apply(entry_point)]
fn clGetSamplerInfo(sampler: Handle<Sampler>, name: cl_sampler_info) -> Result<Answer> {
    let sampler = sampler.get()?;
    match name {
        CL_SAMPLER_REFERENCE_COUNT => answer(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => answer(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => answer(sampler.normalized),
        CL_SAMPLER_ADDRESSING_MODE => answer(sampler.addressing),
        CL_SAMPLER_FILTER_MODE => answer(sampler.filter),
        CL_SAMPLER_PROPERTIES => answer(&sampler.properties),
        _ => unknown_query(name),
    }
}
