//! Gives built-ins their Itanium-mangled names.
//!
//! AMD's name for one that has overloads is `__NAME_TYPES`, with just enough types to tell them apart: `__max_4u32`,
//! `__vload4_gf32`, `__read_imagef_image2d2i32`. The declaration has the rest.

use rustc_hash::FxHashSet;

use crate::Result;
use crate::frontend::mangle::{mangle_name, mangle_number};
use crate::ir::{Context, Function, Module, Opcode, Type, Value};

/// The built-ins that keep their plain names.
const PLAIN: &str = "get_work_dim get_global_id get_global_size get_global_offset get_local_id get_local_size \
    get_group_id get_num_groups barrier mem_fence read_mem_fence write_mem_fence wait_group_events";

/// Each type of image in AMD's names and in SPIR's, longer names first.
const IMAGES: [(&str, &str); 6] = [
    ("image1da", "ocl_image1darray"),
    ("image1db", "ocl_image1dbuffer"),
    ("image2da", "ocl_image2darray"),
    ("image1d", "ocl_image1d"),
    ("image2d", "ocl_image2d"),
    ("image3d", "ocl_image3d"),
];

/// Parameters that are unsigned whatever the others are, each with its function.
const UNSIGNED: [(&str, usize); 4] = [("upsample", 1), ("shuffle", 1), ("shuffle2", 2), ("write_imageui", 2)];
/// The functions that store integers, whatever their other types.
const STORE_INTEGERS: [&str; 3] = ["frexp", "lgamma_r", "remquo"];

/// The addressing modes whose bits are not SPIR's, each as AMD and as SPIR has it: repeat, clamp to edge, and clamp.
const ADDRESSING: [(u64, u64); 3] = [(2, 6), (4, 2), (6, 4)];
const ADDRESSING_BITS: u64 = 0xe;

/// What a name says of a built-in.
struct Name<'a> {
    function: &'a str,
    image: Option<&'static str>,
    /// The types of numbers, or of what pointers point to, each with whether it is signed.
    numbers: Vec<(Type, bool)>,
}

impl<'a> Name<'a> {
    fn read(symbol: &'a str, context: Context) -> Option<Self> {
        if PLAIN.split_whitespace().any(|plain| plain == symbol) {
            return Some(Name { function: symbol, image: None, numbers: Vec::new() });
        }
        /// `__vstorea_half16_rte_gf16_16f64` has the most.
        const MOST_PARTS: usize = 5;
        let rest = symbol.strip_prefix("__")?;
        let mut splits = rest.match_indices('_').take(MOST_PARTS);
        splits.find_map(|(end, _)| Self::with_types(&rest[..end], &rest[end + 1..], context))
    }

    fn with_types(function: &'a str, mut types: &str, context: Context) -> Option<Self> {
        let image =
            IMAGES.iter().find(|image| types.starts_with(image.0)).inspect(|image| types = &types[image.0.len()..]);
        let mut numbers = Vec::new();
        while !types.is_empty() {
            types = types.trim_start_matches(['_', 'p', 'g', 'c', 'l']);
            let (lanes, rest) = types.split_at(types.find(['i', 'u', 'f'])?);
            let bits = [8, 16, 32, 64].into_iter().find(|bits| rest[1..].starts_with(&bits.to_string()))?;
            let scalar = match (&rest[..1], bits) {
                ("f", 16) => context.half(),
                ("f", 32) => context.float(),
                ("f", _) => context.double(),
                _ => context.int(bits),
            };
            let lanes =
                if lanes.is_empty() { 1 } else { lanes.parse().ok().filter(|lanes| (2..=16).contains(lanes))? };
            numbers.push((if lanes == 1 { scalar } else { scalar.vector(lanes) }, !rest.starts_with('u')));
            types = &rest[1 + bits.to_string().len()..];
        }
        Some(Name { function, image: image.map(|image| image.1), numbers })
    }

    fn takes_sampler(&self, declaration: Function) -> bool {
        self.function.starts_with("read_image") && declaration.parameters().count() == 3
    }

    /// An integer is as signed as the one of its width that the name has.
    fn mangle_number(&self, ty: Type) -> Option<String> {
        let is_signed =
            self.numbers.iter().find(|number| number.0.scalar() == ty.scalar()).is_none_or(|number| number.1);
        mangle_number(ty, is_signed)
    }

    fn mangle_pointee(&self, declaration: Function) -> Option<String> {
        let context = declaration.module().context();
        match self.numbers.first() {
            _ if STORE_INTEGERS.contains(&self.function) => {
                mangle_number(declaration.parameter(0).ty().with_scalar(context.int(32)), true)
            }
            _ if self.function.contains("_half") => mangle_number(context.half(), true),
            Some(&(ty, is_signed)) => mangle_number(ty, is_signed),
            None => Some("v".into()),
        }
    }

    fn mangle(&self, declaration: Function) -> Option<String> {
        let parameter = |(index, parameter): (usize, Value)| match (parameter.ty(), self.image) {
            (_, Some(image)) if index == 0 => Some(mangle_name(image)),
            _ if index == 1 && self.takes_sampler(declaration) => Some(mangle_name("ocl_sampler")),
            (ty, _) if ty.is_pointer() => {
                Some(format!("PU3AS{}{}", ty.address_space(), self.mangle_pointee(declaration)?))
            }
            (ty, _) if UNSIGNED.contains(&(self.function, index)) => mangle_number(ty, false),
            (ty, _) => self.mangle_number(ty),
        };
        let parameters: String = declaration.parameters().enumerate().map(parameter).collect::<Option<_>>()?;
        Some(format!("_Z{}{}", mangle_name(self.function), if parameters.is_empty() { "v" } else { &parameters }))
    }
}

/// Renames the built-ins that the module declares, and mends the arguments that SPIR passes otherwise.
pub fn rename(module: Module) -> Result<()> {
    let mut samplers = Vec::new();
    for declaration in Vec::from_iter(module.functions().filter(|function| function.is_declaration())) {
        let symbol = declaration.name();
        let Some(name) = Name::read(&symbol, module.context()) else { continue };
        let Some(mangled) = name.mangle(declaration) else { continue };
        let calls = declaration.calls().into_iter().filter(|call| call.called_type() == declaration.ty());
        if name.function.starts_with("get_image_channel") {
            return Err(format!(
                "'{}' cannot be rebuilt, as AMD's numbers for its results are not known",
                name.function
            )
            .into());
        } else if name.takes_sampler(declaration) {
            samplers.extend(calls.map(|call| (call, 1)));
        } else if name.function == "barrier" && declaration.parameters().count() == 2 {
            // Older versions put a number of their own before the flags.
            calls.for_each(|call| call.set_operand(0, call.operand(1)));
        }
        match module.function(&mangled) {
            Some(twin) => {
                declaration.as_value().replace_uses_with(twin.as_value());
                declaration.erase();
            }
            None => declaration.as_value().set_name(&mangled),
        }
    }
    translate_samplers(samplers);
    Ok(())
}

/// Follows each of `uses`, an instruction and one of its operands, back to the constants that it may hold, and gives
/// those SPIR's bits. A kernel's own arguments come from the runtime, and so have them already.
fn translate_samplers(mut uses: Vec<(Value, u32)>) {
    let (mut seen_uses, mut seen_values) = (FxHashSet::default(), FxHashSet::default());
    while let Some((user, index)) = uses.pop() {
        if index >= user.operand_count() || !seen_uses.insert((user, index)) {
            continue;
        }
        let sampler = user.operand(index);
        let variable = sampler.is(Opcode::LLVMLoad).then(|| sampler.operand(0));
        let constant =
            variable.filter(|variable| variable.is_variable()).and_then(Value::initializer).unwrap_or(sampler);
        if let Some(bits) = constant.as_uint() {
            let mode = ADDRESSING.iter().find(|mode| mode.0 == bits & ADDRESSING_BITS);
            let bits = mode.map_or(bits, |mode| bits & !ADDRESSING_BITS | mode.1);
            user.set_operand(index, sampler.ty().const_int(bits as i64));
        } else if !seen_values.insert(variable.unwrap_or(sampler)) {
            continue;
        } else if let Some(variable) = variable {
            uses.extend(variable.users().filter(|user| user.is(Opcode::LLVMStore)).map(|store| (store, 0)));
        } else if let Some(function) = sampler.parameter_of() {
            let place = function.parameters().take_while(|&parameter| parameter != sampler).count() as u32;
            uses.extend(function.calls().into_iter().map(|call| (call, place)));
        } else if sampler.is_phi() || sampler.is(Opcode::LLVMSelect) {
            let first = u32::from(!sampler.is_phi());
            uses.extend((first..sampler.operand_count()).map(|index| (sampler, index)));
        }
    }
}
