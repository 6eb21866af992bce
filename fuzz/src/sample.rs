//! Values of the core's types, drawn from a fuzzer's input.

use arbitrary::{Result, Unstructured};
use cruller_core::compiler::{Cpu, Machine, Output};
use cruller_core::intel::Platform;
use cruller_core::program::{
    Access, AddressSpace, Argument, ArgumentKind, CpuData, DeviceCode, DeviceData, ImageKind, KernelCode,
    KernelSignature, Qualifiers, Relocation, RelocationKind, Segment,
};

pub const SEGMENTS: [Segment; 3] = [Segment::Code, Segment::Constants, Segment::Variables];

pub fn machines() -> [Machine; 2] {
    [Cpu::named("haswell").map(Machine::Cpu), Platform::named("skl").map(Machine::Gen)]
        .map(|known| known.expect("a model"))
}

fn several<'a, T>(
    input: &mut Unstructured<'a>,
    most: usize,
    item: impl Fn(&mut Unstructured<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..input.int_in_range(0..=most)?).map(|_| item(input)).collect()
}

/// Mostly small enough to fit a segment, and now and then anything.
fn offset(input: &mut Unstructured) -> Result<u64> {
    if input.ratio(15, 16)? { input.int_in_range(0..=24) } else { input.arbitrary() }
}

fn relocation(input: &mut Unstructured) -> Result<Relocation> {
    use RelocationKind::{Absolute64, AbsoluteHigh32, AbsoluteLow32, Relative32, RelativePage};

    Ok(Relocation {
        segment: *input.choose(&SEGMENTS)?,
        offset: offset(input)?,
        kind: *input.choose(&[Absolute64, AbsoluteLow32, AbsoluteHigh32, Relative32, RelativePage])?,
        target: *input.choose(&SEGMENTS)?,
        addend: offset(input)?.wrapping_sub(8).cast_signed(),
    })
}

pub fn device_code(input: &mut Unstructured) -> Result<DeviceCode> {
    let mut segment = || several(input, 90, Unstructured::arbitrary);
    let (code, constants, variables) = (segment()?, segment()?, segment()?);
    let (zeroed_size, relocations) = (offset(input)?, several(input, 5, relocation)?);
    Ok(DeviceCode { code, constants, variables, zeroed_size, relocations, ..DeviceCode::default() })
}

fn name(input: &mut Unstructured) -> Result<String> {
    Ok(several(input, 6, Unstructured::arbitrary::<char>)?.into_iter().collect())
}

fn argument(input: &mut Unstructured) -> Result<Argument> {
    use ArgumentKind::{Image, Pointer, Sampler, Value};

    let kind =
        *input.choose(&[Value, Pointer(AddressSpace::Local), Image(ImageKind::Volume, Access::Write), Sampler])?;
    let (offset, name, type_name) = (offset(input)? as u32, name(input)?, name(input)?);
    Ok(Argument { kind, offset, size: 8, name, type_name, qualifiers: Qualifiers::default() })
}

/// What a compiler might answer.
pub fn output(input: &mut Unstructured) -> Result<Output> {
    let kernels = several(input, 3, |input| {
        Ok(KernelSignature { name: name(input)?, arguments: several(input, 4, argument)?, ..Default::default() })
    })?;
    let mut code = device_code(input)?;
    for KernelSignature { name, .. } in &kernels {
        let (leading_dimension, dimensions_in_use, may_wait, stack_size) = input.arbitrary()?;
        let device_data = DeviceData::Cpu(CpuData { leading_dimension, dimensions_in_use, may_wait, stack_size });
        let (name, entry) = (name.clone(), offset(input)?);
        code.kernels.push(KernelCode { name, entry, lanes: 8, device_data, ..Default::default() });
    }
    Ok(Output { ir: b"IR".to_vec(), kernels, code: Some(code), listing: String::new() })
}

/// Runs a property on the same `count` random inputs every time.
#[cfg(test)]
pub fn for_random_inputs(count: u64, property: fn(&[u8])) {
    for seed in 0..count {
        let mut rng = fastrand::Rng::with_seed(seed);
        property(&(0..rng.usize(..1200)).map(|_| rng.u8(..)).collect::<Vec<_>>());
    }
}
