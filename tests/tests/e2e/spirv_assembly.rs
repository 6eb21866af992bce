//! SPIR-V as the compilers for Julia, SYCL and HIP write it, which no producer of ours makes from OpenCL C.

use std::fmt::Write;
use std::ptr::{null, null_mut};

use cruller_tests::raw::*;
use cruller_tests::{Cl, Kernel, Sandbox};

const ITEMS: usize = 16;

/// The parts of a module with one kernel, `k(global ulong *data)`. `%mine` points to the work-item's own element.
#[derive(Default)]
struct Module<'a> {
    capabilities: &'a str,
    modes: &'a str,
    declarations: &'a str,
    body: &'a str,
}

impl Module<'_> {
    /// The global id comes from an imported function, as Julia asks for it.
    fn kernel(&self, cl: &Cl) -> Kernel {
        let Self { capabilities, modes, declarations, body } = self;
        let text = format!(
            r#"OpCapability Addresses
            OpCapability Kernel
            OpCapability Linkage
            OpCapability Int64
            {capabilities}
            %std = OpExtInstImport "OpenCL.std"
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k "k"
            {modes}
            OpDecorate %global_id LinkageAttributes "_Z33__spirv_BuiltInGlobalInvocationIdi" Import
            %void = OpTypeVoid
            %bool = OpTypeBool
            %int = OpTypeInt 32 0
            %long = OpTypeInt 64 0
            %pointer = OpTypePointer CrossWorkgroup %long
            %signature = OpTypeFunction %void %pointer
            %query = OpTypeFunction %long %int
            %zero = OpConstant %int 0
            %one = OpConstant %int 1
            %ten = OpConstant %long 10
            {declarations}
            %global_id = OpFunction %long None %query
            %dimension = OpFunctionParameter %int
            OpFunctionEnd
            %k = OpFunction %void None %signature
            %data = OpFunctionParameter %pointer
            %entry = OpLabel
            %id = OpFunctionCall %long %global_id %zero
            %mine = OpInBoundsPtrAccessChain %pointer %data %id
            {body}
            OpReturn
            OpFunctionEnd"#
        );
        let sandbox = Sandbox::new();
        sandbox.write("k.spvasm", text);
        sandbox.execute("spirv-as", &["--target-env", "spv1.4", "k.spvasm", "-o", "k.spv"]).success();
        cl.il(&std::fs::read(sandbox.folder().join("k.spv")).unwrap()).unwrap().built("").kernel("k")
    }

    fn run(&self, data: &[u64]) -> Vec<u64> {
        let cl = Cl::new();
        let data = cl.buffer(data);
        cl.run(&self.kernel(&cl), &[&data], &[ITEMS], &[ITEMS]);
        cl.read(&data)
    }
}

fn on_cpu_and_gen(check: fn()) {
    check();
    for gpu in Sandbox::gpus_beside_cpu(&["skl"]) {
        gpu.run(check);
    }
}

#[test]
fn an_undefined_value_or_an_unreachable_end_spoils_nothing_before_it() {
    on_cpu_and_gen(|| {
        let body = "%anything = OpUndef %long
            %guess = OpIEqual %bool %anything %id
            OpBranchConditional %guess %note %check
            %note = OpLabel
            OpStore %mine %ten Volatile
            OpBranch %check
            %check = OpLabel
            %is_inside = OpULessThan %bool %id %ten
            OpBranchConditional %is_inside %good %bad
            %bad = OpLabel
            OpStore %mine %ten
            OpUnreachable
            %good = OpLabel
            OpStore %mine %id";
        let expected = Vec::from_iter((0..ITEMS as u64).map(|id| id.min(10)));
        assert_eq!(Module { body, ..Module::default() }.run(&[99; ITEMS]), expected);
    });
}

#[test]
fn built_in_variables_in_global_memory_and_alias_scopes_are_read() {
    let modes = r#"OpDecorate %ids LinkageAttributes "__spirv_BuiltInLocalInvocationId" Import"#;
    let declarations = "%long3 = OpTypeVector %long 3
        %to_ids = OpTypePointer CrossWorkgroup %long3
        %ids = OpVariable %to_ids CrossWorkgroup
        %domain = OpAliasDomainDeclINTEL
        %scope = OpAliasScopeDeclINTEL %domain
        %scopes = OpAliasScopeListDeclINTEL %scope";
    let body = "%first = OpBitcast %pointer %ids
        %x = OpLoad %long %first Aligned|AliasScopeINTELMask 8 %scopes
        %second = OpInBoundsPtrAccessChain %pointer %ids %zero %zero
        %same = OpLoad %long %second
        %sum = OpIAdd %long %x %same
        OpStore %mine %sum Aligned|NoAliasINTELMask 8 %scopes";
    let expected = Vec::from_iter((0..ITEMS as u64).map(|id| 2 * id));
    assert_eq!(Module { modes, declarations, body, ..Module::default() }.run(&[99; ITEMS]), expected);
}

#[test]
fn an_alignment_may_be_a_constant_that_follows_its_variable() {
    let declarations = "%local = OpTypePointer Workgroup %int
        %first = OpVariable %local Workgroup
        %second = OpVariable %local Workgroup
        %alignment = OpConstant %long 64";
    let body = "%before = OpConvertPtrToU %long %first
        OpStore %mine %before Volatile
        %address = OpConvertPtrToU %long %second
        %low = OpUMod %long %address %alignment
        OpStore %mine %low Volatile";
    let modes = "OpDecorateId %second AlignmentId %alignment";
    assert_eq!(Module { modes, declarations, body, ..Module::default() }.run(&[99; ITEMS]), [0; ITEMS]);
}

#[test]
fn a_required_number_of_sub_groups_and_a_limit_on_size_are_enforced() {
    let cl = Cl::new();
    let modes = "OpExecutionMode %k SubgroupsPerWorkgroup 2
        OpExecutionMode %k SubgroupSize 8
        OpDecorate %data MaxByteOffset 128";
    let kernel = Module { modes, ..Module::default() }.kernel(&cl);
    let (mut count, mut text_size) = (0usize, 0);
    // SAFETY: the kernel and the device are live, and the answers have room.
    unsafe {
        let (name, answer) = (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, (&raw mut count).cast());
        assert_eq!(clGetKernelSubGroupInfo(kernel.0, cl.device, name, 0, null(), 8, answer, null_mut()), CL_SUCCESS);
        assert_eq!(clGetKernelInfo(kernel.0, CL_KERNEL_ATTRIBUTES, 0, null_mut(), &mut text_size), CL_SUCCESS);
    }
    assert_eq!((count, text_size), (2, 1));

    let data = cl.buffer(&[0u64; 16]);
    assert_eq!(kernel.set(0, &cl.buffer(&[0u64; 17])), Err(CL_MAX_SIZE_RESTRICTION_EXCEEDED));
    assert_eq!(kernel.set(0, &data), Ok(()));
    assert_eq!(cl.enqueue(&kernel, &[], &[16], &[8]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(cl.enqueue(&kernel, &[], &[16], &[16]), Ok(()));
    assert_eq!(cl.enqueue(&kernel, &[], &[16], &[]), Ok(()));
    assert_eq!(cl.finish(), Ok(()));
}

#[test]
fn a_vector_may_hold_integers_of_128_bits() {
    on_cpu_and_gen(|| {
        let declarations = "%wide = OpTypeInt 128 0
            %pair = OpTypeVector %wide 2
            %to_pair = OpTypePointer CrossWorkgroup %pair";
        let body = "%all = OpBitcast %to_pair %data
            %own = OpPtrAccessChain %to_pair %all %id
            %both = OpLoad %pair %own
            %squares = OpIMul %pair %both %both
            OpStore %own %squares";
        let numbers = (0..2 * ITEMS as u64).map(|index| u128::from(u64::MAX - index));
        let halves = |number: u128| [number as u64, (number >> 64) as u64];
        let squares =
            Module { declarations, body, ..Module::default() }.run(&Vec::from_iter(numbers.clone().flat_map(halves)));
        assert_eq!(squares, Vec::from_iter(numbers.flat_map(|number| halves(number * number))));
    });
}

/// Two integers of some width, each as unsigned and as signed.
#[derive(Clone, Copy)]
struct Pair {
    bits: u32,
    unsigned: [u128; 2],
    signed: [i128; 2],
}

/// Instructions on `%a` and `%b`, with what they give before it is cut to the width.
#[allow(clippy::type_complexity, reason = "a name would say no more")]
const OPERATIONS: [(&str, fn(Pair) -> u128); 21] = [
    ("OpIAdd %odd %a %b", |x| x.unsigned[0].wrapping_add(x.unsigned[1])),
    ("OpISub %odd %a %b", |x| x.unsigned[0].wrapping_sub(x.unsigned[1])),
    ("OpIMul %odd %a %b", |x| x.unsigned[0].wrapping_mul(x.unsigned[1])),
    ("OpUDiv %odd %a %b", |x| x.unsigned[0] / x.unsigned[1]),
    ("OpUMod %odd %a %b", |x| x.unsigned[0] % x.unsigned[1]),
    ("OpSDiv %odd %a %b", |x| (x.signed[0] / x.signed[1]) as u128),
    ("OpSRem %odd %a %b", |x| (x.signed[0] % x.signed[1]) as u128),
    ("OpUDiv %odd %a %five", |x| x.unsigned[0] / 5),
    ("OpBitwiseXor %odd %a %minus_two", |x| x.unsigned[0] ^ !1),
    ("OpShiftLeftLogical %odd %a %count", |x| x.unsigned[0] << (x.unsigned[1] % u128::from(x.bits))),
    ("OpShiftRightLogical %odd %a %count", |x| x.unsigned[0] >> (x.unsigned[1] % u128::from(x.bits))),
    ("OpShiftRightArithmetic %odd %a %count", |x| (x.signed[0] >> (x.unsigned[1] % u128::from(x.bits))) as u128),
    ("OpSelect %odd %is_less %a %b", |x| x.signed[0].min(x.signed[1]) as u128),
    ("OpExtInst %odd %std u_max %a %b", |x| x.unsigned[0].max(x.unsigned[1])),
    ("OpExtInst %odd %std s_abs %a", |x| x.signed[0].unsigned_abs()),
    ("OpExtInst %odd %std clz %b", |x| (x.unsigned[1].leading_zeros() + x.bits - 128).into()),
    ("OpExtInst %odd %std ctz %a", |x| x.unsigned[0].trailing_zeros().min(x.bits).into()),
    ("OpBitCount %odd %a", |x| x.unsigned[0].count_ones().into()),
    ("OpConvertFToS %odd %real", |x| (x.signed[0] >> 2) as f32 as i128 as u128),
    ("OpLoad %odd %element", |x| x.unsigned[x.unsigned[0] as usize & 1]),
    ("OpSConvert %odd %narrowed", |x| (x.signed[0] << 125 >> 125) as u128),
];

/// Each work-item has two operands of 128 bits, and then room for a result of each operation.
fn check_width(bits: u32) {
    const SLOTS: usize = 2 + OPERATIONS.len();
    let mask = u128::MAX >> (128 - bits);
    // The assembler takes literals of more than 64 bits only word by word.
    let literal =
        |value: u128| String::from_iter((0..bits).step_by(32).map(|at| format!(" !{}", (value >> at) as u32)));
    let (wide, odd) = if bits == 128 { ("%odd", "") } else { ("%wide", "%wide = OpTypeInt 128 0") };
    let mut declarations = format!(
        "%odd = OpTypeInt {bits} 0\n{odd}\n%tiny = OpTypeInt 3 0\n%float = OpTypeFloat 32
        %to_wide = OpTypePointer CrossWorkgroup {wide}\n%to_odd = OpTypePointer Function %odd
        %two = OpConstant %int 2\n%both = OpTypeArray %odd %two\n%to_both = OpTypePointer Function %both
        %slots = OpConstant %long {SLOTS}\n%width = OpConstant %odd {}\n%five = OpConstant %odd {}
        %minus_two = OpConstant %odd {}\n",
        literal(bits.into()),
        literal(5),
        literal(!1 & mask)
    );
    (0..SLOTS).for_each(|slot| writeln!(declarations, "%slot{slot} = OpConstant %int {slot}").unwrap());
    let mut body = "%array = OpVariable %to_both Function\n%all = OpBitcast %to_wide %data
        %start = OpIMul %long %id %slots\n%own = OpPtrAccessChain %to_wide %all %start\n"
        .to_owned();
    (0..SLOTS).for_each(|slot| writeln!(body, "%at{slot} = OpPtrAccessChain %to_wide %own %slot{slot}").unwrap());
    for (slot, name) in ["a", "b"].into_iter().enumerate() {
        body += &format!(
            "%whole_{name} = OpLoad {wide} %at{slot}\n%{name} = OpUConvert %odd %whole_{name}
            %place_{name} = OpAccessChain %to_odd %array %slot{slot}\nOpStore %place_{name} %{name}\n"
        );
    }
    body += "%count = OpUMod %odd %b %width\n%is_less = OpSLessThan %bool %a %b\n%narrowed = OpUConvert %tiny %a
        %quarter = OpShiftRightArithmetic %odd %a %two\n%real = OpConvertSToF %float %quarter
        %low = OpUConvert %int %a\n%parity = OpBitwiseAnd %int %low %one\n%element = OpAccessChain %to_odd %array %parity\n";
    for (slot, (operation, _)) in (2..).zip(OPERATIONS) {
        body += &format!("%r{slot} = {operation}\n%w{slot} = OpUConvert {wide} %r{slot}\nOpStore %at{slot} %w{slot}\n");
    }

    let noise =
        |seed: u32| u128::from(seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).rotate_left(seed);
    let operands = |item: u32| [noise(item) & mask, ((noise(item + 50) & mask) >> (item * bits / 17)).max(1)];
    let pairs = (0..ITEMS as u32).map(operands).map(|unsigned| Pair {
        bits,
        unsigned,
        signed: unsigned.map(|value| (value as i128) << (128 - bits) >> (128 - bits)),
    });
    let inputs = pairs.clone().flat_map(|pair| pair.unsigned.into_iter().chain([0; OPERATIONS.len()]));
    let inputs = Vec::from_iter(inputs.flat_map(|value| [value as u64, (value >> 64) as u64]));
    let results = Module { declarations: &declarations, body: &body, ..Module::default() }.run(&inputs);
    for (pair, own) in pairs.zip(results.chunks(2 * SLOTS)) {
        for ((operation, compute), halves) in OPERATIONS.into_iter().zip(own[4..].chunks(2)) {
            let found = u128::from(halves[0]) | u128::from(halves[1]) << 64;
            assert_eq!(found, compute(pair) & mask, "{operation} on {:x?} of {bits} bits", pair.unsigned);
        }
    }
}

#[test]
fn integers_may_have_any_width() {
    on_cpu_and_gen(|| [7, 24, 33, 48, 65, 96, 128].into_iter().for_each(check_width));
}

#[test]
fn the_clock_is_read_in_each_scope_and_form() {
    let capabilities = r#"OpCapability ShaderClockKHR
        OpExtension "SPV_KHR_shader_clock""#;
    let declarations = "%int2 = OpTypeVector %int 2
        %two = OpConstant %int 2
        %three = OpConstant %int 3";
    // The CPU has one clock for all scopes.
    let body = "%first = OpReadClockKHR %long %one
        %halves = OpReadClockKHR %int2 %two
        %last = OpReadClockKHR %long %three
        %second = OpBitcast %long %halves
        %starts = OpULessThanEqual %bool %first %second
        %ends = OpULessThanEqual %bool %second %last
        %is_in_order = OpLogicalAnd %bool %starts %ends
        %result = OpSelect %long %is_in_order %last %ten
        OpStore %mine %result";
    let module = Module { capabilities, declarations, body, ..Module::default() };
    let [earlier, later] = [(); 2].map(|()| module.run(&[0; ITEMS]));
    assert!(
        earlier.iter().zip(&later).all(|(earlier, later)| 10 < *earlier && earlier < later),
        "{earlier:?} {later:?}"
    );
}
