//! A [`Fit`] as the command line gives it.

use cruller_core::compiler::{Fit, Known};
use cruller_core::program::{AddressSpace, ArgumentKind, KernelSignature};

use crate::Result;

/// Reads `KERNEL` or `KERNEL:FACT:FACT...`, for one of `kernels`.
pub fn parse(text: &str, kernels: &[KernelSignature]) -> Result<Fit> {
    let mut words = text.split(':');
    let name = words.next().unwrap_or_default();
    let kernel = kernels.iter().find(|kernel| kernel.name == name);
    let kernel = kernel.ok_or_else(|| format!("there is no kernel called '{name}' to fit"))?;
    let arguments = vec![Known::Nothing; kernel.arguments.len()];
    let mut fit = Fit { kernel: name.into(), extent: [Fit::LONG; 3], arguments, ..Fit::default() };
    for fact in words {
        add(&mut fit, fact, kernel)
            .ok_or_else(|| format!("'{fact}' is no fact about the kernel '{name}'; see --help"))?;
    }
    Ok(fit)
}

fn add(fit: &mut Fit, fact: &str, kernel: &KernelSignature) -> Option<()> {
    let number = |text: &str| text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).ok();
    let (subject, numbers) = fact.split_once('=').unwrap_or((fact, ""));
    let numbers: Vec<u32> = numbers.split_terminator(',').map(number).collect::<Option<_>>()?;
    match (subject, &numbers[..]) {
        ("disjoint", []) => fit.is_disjoint = true,
        ("small", []) => fit.has_small_buffers = true,
        ("group", &[x, y, z]) if !numbers.contains(&0) => fit.group_size = Some([x, y, z]),
        ("range", &[x, y, z]) if !numbers.contains(&0) => fit.extent = [x, y, z].map(|size| size.min(Fit::LONG)),
        (index, numbers) => {
            let index: usize = index.parse().ok()?;
            fit.arguments[index] = match (kernel.arguments.get(index)?.kind, numbers) {
                (ArgumentKind::Value, &[value]) => Known::Number(value),
                (ArgumentKind::Pointer(AddressSpace::Local), &[bytes]) => Known::Local(bytes),
                (ArgumentKind::Sampler, &[bits]) => Known::Sampler(bits),
                (ArgumentKind::Image(..), &[order, kind, pixel_size]) => Known::Image(order, kind, pixel_size),
                _ => return None,
            };
        }
    }
    Some(())
}
