//! Checks the library against clang's own list of built-ins. Results are tested end to end, in `tests/`.

use std::io::Write;
use std::process::{Command, Stdio};

use inkwell::{context::Context, memory_buffer::MemoryBuffer, module::Module};

use super::{LibraryTarget, link};
use crate::primitive::{PREFIX, Primitive};
use crate::{glue, ir, testing};

const FEATURES: &str = "cl_khr_fp16 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_depth_images \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics \
    cl_khr_local_int32_extended_atomics cl_khr_3d_image_writes cl_khr_subgroups cl_intel_subgroups \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot cl_khr_subgroup_shuffle \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle_relative cl_khr_subgroup_clustered_reduce \
    cl_khr_subgroup_rotate cl_khr_extended_bit_ops cl_khr_integer_dot_product __opencl_c_images __opencl_c_int64 \
    __opencl_c_integer_dot_product_input_4x8bit __opencl_c_integer_dot_product_input_4x8bit_packed \
    __opencl_c_3d_image_writes __opencl_c_read_write_images __opencl_c_subgroups __opencl_c_atomic_order_acq_rel \
    __opencl_c_work_group_collective_functions __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device \
    __opencl_c_atomic_scope_all_devices cl_ext_float_atomics __opencl_c_ext_fp32_global_atomic_add \
    __opencl_c_ext_fp32_local_atomic_add __opencl_c_ext_fp32_global_atomic_min_max";

fn clang(features: &str, arguments: &[&str], input: String) -> String {
    let enabled: String = features.split_whitespace().map(|feature| format!(",+{feature}")).collect();
    let mut child = Command::new(env!("CRULLER_CLANG"))
        .args(["-target", "spir64", "-x", "cl", "-cl-std=CL3.0", "-w", "-o", "-", "-"])
        .args(["-Xclang", &format!("-cl-ext=-all{enabled}"), "-cl-no-stdinc"])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// A module that uses every function in `opencl-c.h` which these features bring and `is_wanted` keeps.
fn all_declarations<'c>(context: &'c Context, features: &str, is_wanted: impl Fn(&str) -> bool) -> Module<'c> {
    let header = clang(features, &["-E", "-P"], "#include <opencl-c.h>\n".to_owned());
    // Clang emits only what is defined, so each declaration gets a body, which is then dropped.
    let define = |statement: &str| match statement.contains("overloadable") && is_wanted(statement) {
        true => format!("{statement} {{}}"),
        false => format!("{statement};"),
    };
    let mut seen = std::collections::HashSet::new();
    let is_new =
        |statement: &&str| !statement.contains("overloadable") || seen.insert(statement.replace("intptr_t", "long"));
    let statements = header.split(';').filter(is_new);
    let text = clang(features, &["-S", "-emit-llvm", "-O0"], statements.map(define).collect());
    let heads: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("define dso_local ")?.split(" #").next()).collect();
    assert!(heads.len() > 1000, "only {} declarations", heads.len());

    let names = heads.iter().map(|head| format!("ptr {}", &head[head.find('@').unwrap()..].split('(').next().unwrap()));
    let mut text = format!("@all = constant [{} x ptr] [{}]\n", heads.len(), names.collect::<Vec<_>>().join(", "));
    text.extend(heads.iter().map(|head| format!("declare {head}\n")));
    text.push('\0');
    let module =
        context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "all")).unwrap();
    glue::replace_opaque_types(&module);
    module
}

fn link_for(module: &Module, machine: &str) -> Vec<String> {
    let request = testing::request(machine, "", "");
    link(module, &LibraryTarget::new(&request.target.machine, &request.options)).unwrap();
    module.verify().unwrap_or_else(|why| panic!("{}", why.to_string()));
    let undefined = ir::Module::of(module).functions().filter(|function| function.is_declaration());
    let undefined: Vec<String> = undefined.map(ir::Function::name).collect();
    let stray = undefined
        .iter()
        .find(|name| !name.starts_with("llvm.") && name.strip_prefix(PREFIX).and_then(Primitive::named).is_none());
    assert_eq!(stray, None);
    for call in ir::Module::of(module).functions().flat_map(ir::Function::instructions) {
        if let Some(callee) = call.callee().filter(|callee| !callee.is_intrinsic()) {
            let types: Vec<ir::Type> = call.arguments().map(ir::Value::ty).collect();
            assert!(call.ty().function(&types) == callee.ty(), "a call of {} has the wrong type", callee.name());
        }
    }
    undefined
}

#[test]
fn every_built_in_resolves_for_a_processor_with_only_sse2() {
    let context = Context::create();
    let features = format!("{FEATURES} cl_khr_fp64 __opencl_c_fp64");
    let undefined = link_for(&all_declarations(&context, &features, |_| true), "x86-64");
    let needs_c_library = |name: &&String| {
        let stem = name.split('.').nth(1).unwrap_or_default();
        ["fma", "floor", "ceil", "trunc", "rint", "roundeven", "round", "ldexp", "frexp", "exp2", "pow"].contains(&stem)
    };
    assert_eq!(undefined.iter().find(needs_c_library), None);
}

#[test]
fn generic_overloads_resolve_and_nothing_brings_in_double() {
    let context = Context::create();
    let features = format!("{FEATURES} __opencl_c_generic_address_space __opencl_c_pipes");
    let module = all_declarations(&context, &features, |declaration| !declaration.contains("convert_"));
    link_for(&module, "tgl");
    let mut values = ir::Module::of(&module).functions().flat_map(ir::Function::instructions);
    assert_eq!(values.find(|value| value.ty().scalar().float_bits() == Some(64)), None);
}

#[test]
fn an_unknown_overload_is_named_in_the_error() {
    let source = "float __attribute__((overloadable)) mystery(float4, global int *);
                  kernel void k(global float *x, global int *y) { *x = mystery((float4)(1), y); }";
    let log = crate::compile(&testing::request("haswell", source, "")).log;
    assert!(log.contains("mystery"), "{log}");
}
