//! `cruller check` and `CRULLER_CHECK`, in what a kernel file cannot do.

use std::fs;

use cruller_tests::{Cl, Memory, Sandbox, artifact, create, raw::*};

use super::cruller;

const STRAY: &str = "kernel void k(global int *out) {\n    out[get_global_id(0)] = 7;\n}\n";

fn checked() -> Sandbox {
    Sandbox::new().env("CRULLER_CHECK", "1")
}

/// The first line of each report.
fn headings(stderr: &str) -> Vec<&str> {
    stderr.lines().filter_map(|line| line.strip_prefix("cruller: ")).collect()
}

/// Runs `k` of a program like [`STRAY`] one work-item too far.
fn overrun(cl: &Cl, program: &cruller_tests::Program) {
    let out = cl.buffer(&[0; 4]);
    cl.run(&program.kernel("k"), &[&out], &[5], &[]);
    assert_eq!(cl.read::<i32>(&out), [7; 4]);
}

#[test]
fn check_gives_1_for_a_fault_in_any_process_and_otherwise_the_applications_status() {
    let sandbox = Sandbox::new().env("CRULLER", artifact("cruller"));
    sandbox.write("k.cl", STRAY);
    let status = |script: &str| cruller(&sandbox, &["check", "--", "sh", "-c", script]).status.code();
    assert_eq!(status("$CRULLER run k.cl out:out.npy:4 --global 4; exit 3"), Some(3));
    assert_eq!(status("$CRULLER run k.cl out:out.npy:4 --global 5 2> /dev/null; exit 3"), Some(1));
    assert_eq!(status("true"), Some(0));
    assert_eq!(status("kill -TERM $$"), Some(128 + libc::SIGTERM));
    assert_eq!(cruller(&sandbox, &["check", "--", "./absent"]).status.code(), Some(127));
}

#[test]
fn a_place_is_reported_once_however_often_it_is_built_and_run() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        for source in [STRAY, STRAY, &STRAY.replace("7", "7 + get_group_id(1)")] {
            let program = cl.build(source, "");
            (0..2).for_each(|_| overrun(&cl, &program));
        }
    });
    assert_eq!(headings(&finished.stderr), ["program.cl:2:27: write out of bounds in kernel `k`"; 2]);
    assert!(finished.stderr.contains("| out[get_global_id(0)] = 7;"), "{finished:?}");
}

#[test]
fn a_sub_buffer_ends_inside_its_parent_and_races_with_it() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        let (parent, region) = (cl.buffer(&[0; 128]), cl_buffer_region { origin: 256, size: 16 });
        // SAFETY: the region is of the type that is named.
        let part = unsafe {
            create!(clCreateSubBuffer(parent.0, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast()))
        };
        let part = Memory(part.unwrap());
        cl.run(&cl.build(STRAY, "").kernel("k"), &[&part], &[5], &[]);
        assert_eq!(cl.read::<i32>(&parent)[63..69], [0, 7, 7, 7, 7, 0]);
        let shift = "kernel void shift(global int *to, global const int *from) {
            to[get_global_id(0)] = from[get_global_id(0) + 63]; }";
        cl.run(&cl.build(shift, "").kernel("shift"), &[&part, &parent], &[4], &[4]);
    });
    assert!(finished.stderr.contains("offset 16 of argument 0 (`out`), which has 16 bytes"), "{finished:?}");
    assert!(finished.stderr.contains("data race on global memory in kernel `shift`"), "{finished:?}");
}

#[test]
fn pointers_in_shared_memory_belong_to_their_allocations_and_the_applications_own_memory_is_free() {
    let finished = checked().run(|| {
        let (cl, mut own) = (Cl::new(), [0; 8]);
        let source = "kernel void k(global int *global *rows) { rows[get_global_id(1)][get_global_id(0)] = 7; }";
        let kernel = cl.build(source, "-cl-std=CL2.0").kernel("k");
        // SAFETY: the allocations have these sizes, and the launch has ended before they are read.
        unsafe {
            let allocate = |size| clSVMAlloc(cl.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0);
            let (rows, row) = (allocate(16).cast::<[*mut i32; 2]>(), allocate(32).cast::<[i32; 8]>());
            row.write([0; 8]);
            rows.write([own.as_mut_ptr(), row.cast::<i32>().add(1)]);
            status(clSetKernelArgSVMPointer(kernel.0, 0, rows.cast())).unwrap();
            cl.run(&kernel, &[], &[8, 2], &[]);
            assert_eq!((own, *row), ([7; 8], [0, 7, 7, 7, 7, 7, 7, 7]));
        }
    });
    assert_eq!(headings(&finished.stderr).len(), 1, "{finished:?}");
    assert!(finished.stderr.contains("offset 32 of a shared allocation, which has 32 bytes"), "{finished:?}");
}

#[test]
fn a_shared_allocation_may_be_read_only() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        let kernel = cl.build(STRAY, "").kernel("k");
        // SAFETY: the allocation is of this context.
        status(unsafe { clSetKernelArgSVMPointer(kernel.0, 0, clSVMAlloc(cl.context, CL_MEM_READ_ONLY, 16, 0)) })
            .unwrap();
        cl.run(&kernel, &[], &[4], &[]);
    });
    assert_eq!(headings(&finished.stderr), ["program.cl:2:27: write to read-only memory in kernel `k`"]);
}

#[test]
fn null_and_wild_pointers_do_not_crash() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        let kernel =
            cl.build("kernel void k(global int *none, ulong at) { *none = 1; *(global int *)at = 1; }", "").kernel("k");
        cl.run(&kernel, &[&0u64, &64u64], &[1], &[]);
    });
    assert!(finished.stderr.contains("argument 0 (`none`), which is null"), "{finished:?}");
    assert!(finished.stderr.contains("at 0x40, where nothing is"), "{finished:?}");
}

#[test]
fn an_enqueued_block_is_checked_against_its_parents_buffers_and_its_own_local_memory() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        // SAFETY: the list ends in 0.
        unsafe { create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())) }.unwrap();
        let source = "kernel void k(global int *out) {
            if (get_global_id(0) == 0)
                enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(5, 5), ^(local int *tile) {
                    tile[get_local_id(0)] = 1;
                    out[get_global_id(0)] = 7;
                }, 16u);
        }";
        overrun(&cl, &cl.build(source, "-cl-std=CL2.0"));
    });
    let places = Vec::from_iter(headings(&finished.stderr).into_iter().map(|heading| heading.split(':').nth(1)));
    assert_eq!(places, [Some("4"), Some("5")], "{finished:?}");
}

#[test]
fn linked_programs_and_debug_builds_have_lines() {
    let finished = checked().run(|| {
        let cl = Cl::new();
        let sources = [
            ("void put(global int *to) { *to = 7; }", "-s put.cl"),
            (
                &STRAY.replace("out[get_global_id(0)] = 7", "void put(global int *); put(out + get_global_id(0))")[..],
                "",
            ),
        ];
        let objects = sources.map(|(source, options)| {
            let object = cl.source(source);
            object.compile(options, &[]).unwrap();
            object
        });
        overrun(&cl, &cl.link(&[&objects[0], &objects[1]], "").0.unwrap());
        overrun(
            &cl,
            &cl.build(
                &STRAY.replace("out[get_global_id(0)] = 7", "atomic_xchg(out + get_global_id(0), 7)"),
                "-g -cl-opt-disable",
            ),
        );
    });
    let expected =
        ["put.cl:1:32: write out of bounds in kernel `k`", "program.cl:2:5: write out of bounds in kernel `k`"];
    assert_eq!(headings(&finished.stderr), expected);
}

#[test]
fn binaries_are_checked_and_neither_they_nor_the_cache_hold_checks() {
    let sandbox = checked();
    sandbox.write("k.cl", STRAY);
    let entries = |sandbox: &Sandbox| fs::read_dir(sandbox.folder().join("cache")).unwrap().count();
    sandbox.run(|| fs::write("saved.bin", Cl::new().build(STRAY, "").binary()).unwrap());
    let before = entries(&sandbox);
    let finished = sandbox.run(|| {
        let cl = Cl::new();
        let program = cl.build(STRAY, "");
        overrun(&cl, &program);
        assert!(program.binary() == fs::read("saved.bin").unwrap());
    });
    assert_eq!((headings(&finished.stderr).len(), entries(&sandbox)), (1, before));

    // The buffer has room for a stray write, which only checked code notices.
    let run =
        |sandbox: &Sandbox, file| cruller(sandbox, &["run", file, "out:out.npy:4", "--global", "5"]).success().stderr;
    let sandbox = sandbox.without_env("CRULLER_CHECK");
    assert_eq!(headings(&run(&sandbox, "saved.bin")), [""; 0]);
    cruller(&sandbox, &["compile", "k.cl", "-o", "plain.bin"]).success();
    cruller(&sandbox, &["compile", "k.cl", "-o", "bare.bin", "--options=-fno-bin-llvmir"]).success();
    let sandbox = sandbox.env("CRULLER_CHECK", "1");
    assert_eq!(headings(&run(&sandbox, "plain.bin")), ["write out of bounds in kernel `k`"]);
    assert_eq!(headings(&run(&sandbox, "bare.bin")), ["kernel `k` runs unchecked: the binary has no IR"]);
}
