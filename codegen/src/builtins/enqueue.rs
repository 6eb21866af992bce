//! Prepares a program's device-side enqueues for `opencl/enqueue.cl`.

use cruller_core::abi::block_id;

use super::signature::Signature;
use crate::ir::{Builder, Function, Module, Value, space};

/// The built-ins whose types OpenCL C cannot spell in a definition. The library has each under a plain name.
const RENAMED: [&str; 11] = [
    "capture_event_profiling_info",
    "create_user_event",
    "enqueue_marker",
    "get_default_queue",
    "is_valid_event",
    "ndrange_1D",
    "ndrange_2D",
    "ndrange_3D",
    "release_event",
    "retain_event",
    "set_user_event_status",
];

pub fn prepare(module: Module) {
    for function in module.functions().collect::<Vec<_>>() {
        if function.is_declaration() {
            rename(function);
        } else if takes_block_literal(function) {
            replace_address(function);
        }
    }
}

/// Gives a built-in the name `__NAME_COUNT`, by its number of parameters.
fn rename(function: Function) {
    let Signature { name, parameters: Some(_), .. } = Signature::demangle(&function.name()) else { return };
    if RENAMED.contains(&name.as_str()) {
        let plain = function.module().declare(&format!("__{name}_{}", function.parameters().count()), function.ty());
        plain.set_convention(function.convention());
        function.as_value().replace_uses_with(plain.as_value());
    }
}

fn takes_block_literal(function: Function) -> bool {
    let is_generic = |parameter: Value| parameter.ty().is_pointer() && parameter.ty().address_space() == space::GENERIC;
    function.parameters().next().is_some_and(is_generic)
        && (function.is_kernel() || function.name().contains("_block_invoke"))
}

/// Puts a number in place of a block's address, which no back end can give. Blocks are only ever called directly, so
/// the one use of an address is to tell the host which kernel to launch.
fn replace_address(function: Function) {
    let (module, address, calls) = (function.module(), function.as_value(), function.calls());
    let id = module.context().i64(block_id(&function.name()) as i64);
    address.replace_uses_with(Builder::new(module).reinterpret(id, address.ty()));
    for call in calls {
        call.set_operand(call.operand_count() - 1, address);
    }
}
