use std::fs;
use std::process::Command;

use cruller_core::compiler::Specialization;
use cruller_core::program::{Access, AddressSpace, ArgumentKind, ImageKind};

use super::*;

const SAMPLE: &str = include_str!("sample.spvasm");

fn assemble(text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), text).unwrap();
    let mut command = Command::new("spirv-as");
    let assembler = command.args(["--target-env", "spv1.4", "in", "-o", "out"]).current_dir(&folder).output();
    let assembler = assembler.expect("spirv-as, from the package spirv-tools");
    assert!(assembler.status.success(), "{}", String::from_utf8_lossy(&assembler.stderr));
    fs::read(folder.path().join("out")).unwrap()
}

fn module_request(module: &[u8]) -> Request<'_> {
    request("", &[(Language::SpirV, module)])
}

#[test]
fn a_kernel_has_its_signature_in_either_byte_order() {
    let module = assemble(SAMPLE);
    let swapped: Vec<u8> = module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    for module in [module, swapped] {
        let kernel = compiled(&module_request(&module)).kernels.remove(0);
        assert_eq!((&*kernel.name, kernel.required_group_size), ("sample", Some([4, 2, 1])));
        assert_eq!(kernel.required_sub_group_size, Some(16));
        let found: Vec<_> =
            kernel.arguments.iter().map(|argument| (argument.kind, argument.offset, argument.size)).collect();
        let image = ArgumentKind::Image(ImageKind::Plane, Access::Read);
        assert_eq!(
            found,
            [(ArgumentKind::Pointer(AddressSpace::Global), 0, 8), (ArgumentKind::Value, 8, 16), (image, 24, 8)]
        );
        assert!(kernel.arguments[0].name == "out" && kernel.arguments[0].qualifiers.is_restrict);
    }
}

#[test]
fn specialisation_constants_reach_the_constants_made_from_them() {
    let module = assemble(SAMPLE);
    let mut request = module_request(&module);
    assert!(listing(&request).contains("[i32 2000, i32 1]"));
    request.specializations = vec![Specialization { id: 7, bits: 21 }, Specialization { id: 8, bits: 0 }];
    let specialised = listing(&request);
    assert!(specialised.contains("[i32 42, i32 1]") && specialised.contains("select i1 false"), "{specialised}");
}

#[test]
fn a_built_in_variable_may_be_declared_constant() {
    let early = SAMPLE.replace(" Input", " UniformConstant");
    assert!(listing(&module_request(&assemble(&early))).contains("@_Z13get_global_idj(i32 0)"));
}

#[test]
fn a_malformed_module_is_refused_with_the_place_and_the_cause() {
    let cases = [
        ("Physical64", "Physical32", "the addressing model is Physical32"),
        ("OpEntryPoint Kernel", "OpEntryPoint GLCompute", "a shader"),
        ("\"OpenCL.std\"", "\"OpenCL.std\"\n%x = OpExtInstImport \"GLSL.std.450\"", "'GLSL.std.450' is not supported"),
        ("OpSMod %int %value %index", "OpSMod %int %value %entry_address", "OpSMod at word"),
        ("OpSMod %int %value %index", "OpSMod %float %value %index", "result type"),
        ("OpSMod %int %value %index", "OpSMod %int %value %nowhere", "is not a value"),
        ("OpSMod %int %value %index", "OpTranspose %int %value", "not supported"),
        ("OpSMod %int %value %index", "OpFunctionCall %int %helper %value", "recursion"),
        ("%all_ids 0", "%all_ids 3", "no such member"),
        ("%one %entry %channel %other", "%one %entry", "no value for a predecessor"),
        ("OpBranch %join", "OpBranch %lost", "is not a label"),
        ("OpStore %slot %kept", "OpStore %slot %channel", "dominate"),
        ("OpReturnValue %rest\nOpFunctionEnd", "OpReturnValue %rest", "ends inside a function"),
    ];
    for (right, wrong, complaint) in cases {
        assert_refused(&module_request(&assemble(&SAMPLE.replace(right, wrong))), &[complaint]);
    }
    let module = assemble(SAMPLE);
    let mut request = module_request(&module);
    request.target.to_mut().features.clear();
    assert_refused(&request, &["lacks the capability ImageBasic"]);
}

#[test]
fn a_device_with_no_queues_refuses_only_a_module_that_uses_them() {
    let declares = SAMPLE.replacen("OpCapability", "OpCapability DeviceEnqueue\nOpCapability", 1);
    let [declares, uses] = [&declares, &declares.replace("OpTypeVoid", "OpTypeVoid\n%device_queue = OpTypeQueue")]
        .map(|text| assemble(text));
    let [mut declares, mut uses] = [&declares, &uses].map(|module| module_request(module));
    for request in [&mut declares, &mut uses] {
        request.target.to_mut().features.retain(|feature| feature != "__opencl_c_device_enqueue");
    }
    compiled(&declares);
    assert_refused(&uses, &["lacks the capability DeviceEnqueue"]);
}

/// A crash here would take the test process with it.
#[test]
fn a_damaged_module_is_read_or_refused() {
    let module = assemble(SAMPLE);
    let (mut accepted, mut refused) = (0, 0);
    let mut try_reading = |damaged: &[u8]| match driver::compile(&module_request(damaged)) {
        Response { output: Some(_), .. } => accepted += 1,
        Response { log, .. } => refused += usize::from(log.starts_with("error: ")),
    };
    let mut tries = 0;
    for start in (0..module.len()).step_by(4) {
        try_reading(&module[..start]);
        let word = u32::from_le_bytes(module[start..][..4].try_into().unwrap());
        // Small changes turn an id into its neighbours, and an opcode into its relatives.
        let changed =
            [1, 2, 3, 5, 8, 13, 21, 1 << 16].into_iter().flat_map(|by| [word.wrapping_add(by), word.wrapping_sub(by)]);
        for other in changed.chain([0, u32::MAX]) {
            try_reading(&[&module[..start], &other.to_le_bytes(), &module[start + 4..]].concat());
            tries += 1;
        }
        tries += 1;
    }
    assert!(accepted + refused == tries && refused > accepted, "{accepted} accepted and {refused} refused of {tries}");
}
