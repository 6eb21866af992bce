//! Kernel objects, their arguments and their queries.

use cruller_tests::{Cl, Kernel, Local, create, info, raw::*};

use super::writing;

#[test]
fn arguments_have_the_hosts_layout() {
    let source = "typedef struct { char tag; double wide; short list[3]; } Record;
        kernel void k(char small, Record record, float3 three, long16 many, global long *out, global int *none) {
            long all[] = {small, record.tag, record.wide, record.list[2], three.z, many.sf, none == 0};
            for (int i = 0; i < 7; i++) out[i] = all[i];
        }";
    let record = [&[2u8, 0, 0, 0, 0, 0, 0, 0][..], &3f64.to_ne_bytes(), &[0, 0, 0, 0, 4, 0, 0, 0]].concat();
    let cl = Cl::new();
    let (out, many) = (cl.buffer(&[0i64; 7]), std::array::from_fn::<i64, 16, _>(|index| index as i64));
    cl.run(&cl.build(source, "").kernel("k"), &[&-1i8, &record, &[0f32, 0., 5., 0.], &many, &out, &0u64], &[1], &[]);
    assert_eq!(cl.read::<i64>(&out), [-1, 2, 3, 4, 5, 15, 1]);
}

#[test]
fn a_wrong_argument_is_refused_and_a_clone_keeps_its_own() {
    let cl = Cl::new();
    let program = cl.build("kernel void k(global int *out, int value, local int *unused) { *out = value; }", "");
    let (kernel, out) = (program.kernel("k"), cl.buffer(&[0]));
    assert_eq!(kernel.set(3, &1), Err(CL_INVALID_ARG_INDEX));
    assert_eq!(kernel.set(0, &1), Err(CL_INVALID_ARG_SIZE));
    assert_eq!(kernel.set(0, &(cl.context as u64)), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(kernel.set(1, &1i64), Err(CL_INVALID_ARG_SIZE));
    assert_eq!(kernel.set(1, &Local(4)), Err(CL_INVALID_ARG_VALUE));
    assert_eq!(kernel.set(2, &1), Err(CL_INVALID_ARG_VALUE));
    assert_eq!(kernel.set(2, &Local(0)), Ok(()));
    assert_eq!(cl.enqueue(&kernel, &[], &[1], &[]), Err(CL_INVALID_KERNEL_ARGS));

    cl.run(&kernel, &[&out, &7, &Local(4)], &[1], &[]);
    // SAFETY: the kernel is live.
    let clone = Kernel(unsafe { create!(clCloneKernel(kernel.0)) }.unwrap());
    cl.run(&kernel, &[&out, &8], &[1], &[]);
    assert_eq!(cl.read::<i32>(&out), [8]);
    drop(kernel);
    assert_eq!(program.build(""), Err(CL_INVALID_OPERATION));
    cl.run(&clone, &[], &[1], &[]);
    assert_eq!(cl.read::<i32>(&out), [7]);
    drop(clone);
    assert_eq!(program.build(""), Ok(()));
}

#[test]
fn argument_info_and_uniformity_survive_linking_and_binaries() {
    let cl = Cl::new();
    let reloaded = |program: cruller_tests::Program| cl.binary(&program.binary()).unwrap();
    let units = [
        (
            "kernel void told(global const float *restrict input) {}".into(),
            "-cl-std=CL3.0 -cl-kernel-arg-info -cl-uniform-work-group-size",
        ),
        (writing(1), "-cl-std=CL3.0"),
    ];
    let [told, plain] = units.map(|(source, options)| {
        let unit = cl.source(source);
        unit.compile(options, &[]).unwrap();
        reloaded(unit)
    });
    let program = reloaded(cl.link(&[&told, &plain], "-fno-bin-exe").0.unwrap()).built("");
    let (told, plain, buffer) = (program.kernel("told"), program.kernel("k"), cl.buffer(&[0]));
    // SAFETY: the kernel is live.
    let ask = |name| unsafe { info!(clGetKernelArgInfo(told.0, 0, name)) }.unwrap();
    assert_eq!([CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME].map(|name| text(ask(name))), ["input", "float*"]);
    assert_eq!(ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER), CL_KERNEL_ARG_ADDRESS_GLOBAL.to_ne_bytes());
    assert_eq!(
        ask(CL_KERNEL_ARG_TYPE_QUALIFIER),
        u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT).to_ne_bytes()
    );

    let launch = |kernel: &Kernel| kernel.set(0, &buffer).and_then(|()| cl.enqueue(kernel, &[], &[5], &[2]));
    assert_eq!([&told, &plain].map(launch), [Err(CL_INVALID_WORK_GROUP_SIZE), Ok(())]);
}

#[test]
fn group_queries_follow_the_source_and_the_arguments() {
    let source = "__attribute__((reqd_work_group_size(4, 2, 1))) kernel void k(global int *out, local int *more) {
        local int own[64];
        own[get_local_id(0)] = *out;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = own[*out];
    }";
    let cl = Cl::new();
    let kernel = cl.build(source, "").kernel("k");
    let ask = |name| -> Result<Vec<u64>, _> {
        // SAFETY: the kernel is live.
        unsafe { info!(clGetKernelWorkGroupInfo(kernel.0, std::ptr::null_mut(), name)) }
    };
    assert_eq!(ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE), Ok(vec![4, 2, 1]));
    assert_eq!(ask(CL_KERNEL_GLOBAL_WORK_SIZE), Err(CL_INVALID_VALUE));
    assert_eq!(ask(CL_KERNEL_SPILL_MEM_SIZE_INTEL).map(|size| size.len()), Ok(1));
    assert_eq!(ask(CL_KERNEL_LOCAL_MEM_SIZE), Ok(vec![256]));
    kernel.set(1, &Local(1000)).unwrap();
    assert_eq!(ask(CL_KERNEL_LOCAL_MEM_SIZE), Ok(vec![1256]));
}
