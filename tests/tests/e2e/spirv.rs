//! SPIR-V features that a kernel file cannot describe. Kernel files run through SPIR-V with `:from=`.

use std::ptr::null;

use cruller_tests::raw::*;
use cruller_tests::{Cl, Memory, Producer, Program, Sandbox, create};

/// The producers that know OpenCL C 2.0's pipes and blocks.
const PRODUCERS: [Producer; 2] = [Producer::Translator, Producer::Ocloc];

fn through(cl: &Cl, producer: Producer, source: &str) -> Program {
    let module = producer.translate(source, "-cl-std=CL2.0").unwrap_or_else(|why| panic!("{producer}: {why}"));
    cl.il(&module).unwrap()
}

#[test]
fn image_queries_give_the_values_of_opencl_c() {
    let source = "kernel void k(read_only image3d_t image, global int *out) {
        vstore4(get_image_dim(image), 0, out);
        out[3] = get_image_channel_order(image);
        out[4] = get_image_channel_data_type(image);
    }";
    let cl = Cl::new();
    let image = cl.image(CL_RG, CL_SIGNED_INT16, &[4, 3, 2], &[0i16; 48]).unwrap();
    for producer in PRODUCERS {
        let out = cl.buffer(&[0u32; 5]);
        cl.run(&through(&cl, producer, source).built("").kernel("k"), &[&image, &out], &[1], &[1]);
        assert_eq!(cl.read::<u32>(&out), [4, 3, 2, CL_RG, CL_SIGNED_INT16], "{producer}");
    }
}

#[test]
fn packets_pass_through_a_pipe() {
    let source = "kernel void fill(write_only pipe int packets) {
        reserve_id_t places = work_group_reserve_write_pipe(packets, 4);
        int packet = 10 * get_local_id(0);
        if (is_valid_reserve_id(places))
            write_pipe(packets, places, get_local_id(0), &packet);
        work_group_commit_write_pipe(packets, places);
    }
    kernel void drain(read_only pipe int packets, global int *out) {
        *out++ = get_pipe_num_packets(packets);
        while (read_pipe(packets, out) == 0)
            out++;
    }";
    let cl = Cl::new();
    for producer in PRODUCERS {
        // SAFETY: the context is live, and there are no properties.
        let pipe = Memory(unsafe { create!(clCreatePipe(cl.context, 0, 4, 16, null())) }.unwrap());
        let (program, out) = (through(&cl, producer, source).built(""), cl.buffer(&[-1; 6]));
        cl.run(&program.kernel("fill"), &[&pipe], &[4], &[4]);
        cl.run(&program.kernel("drain"), &[&pipe, &out], &[1], &[1]);
        assert_eq!(cl.read::<i32>(&out), [4, 0, 10, 20, 30, -1], "{producer}");
    }
}

#[test]
fn a_module_links_with_source_in_both_directions() {
    let module = "int twice(int); kernel void inner(global int *out) { *out = twice(*out); }";
    let source = "kernel void inner(global int *); int twice(int x) { return 2 * x; }
        kernel void outer(global int *out) { *out += 1; inner(out); }";
    let cl = Cl::new();
    for producer in PRODUCERS {
        let objects = [through(&cl, producer, module), cl.source(source)];
        objects.iter().for_each(|object| object.compile("", &[]).unwrap());
        let (linked, outcome) = cl.link(&objects.each_ref(), "");
        let linked = linked.unwrap();
        assert_eq!(outcome, Ok(()), "{producer}: {}", linked.log());
        let out = cl.buffer(&[20]);
        cl.run(&linked.kernel("outer"), &[&out], &[1], &[1]);
        cl.run(&linked.kernel("inner"), &[&out], &[1], &[1]);
        assert_eq!(cl.read::<i32>(&out), [84], "{producer}");
    }
}

#[test]
fn printf_takes_strings_numbers_and_vectors() {
    let child = Sandbox::new().run(|| {
        let source = r#"kernel void k(float x) { printf("%s %d %.2f %v2hd\n", "text", -3, x, (short2)(4, 5)); }"#;
        let cl = Cl::new();
        for producer in PRODUCERS {
            cl.run(&through(&cl, producer, source).built("").kernel("k"), &[&1.5f32], &[1], &[1]);
        }
    });
    assert_eq!(child.stdout, "text -3 1.50 4,5\n".repeat(PRODUCERS.len()));
}

#[test]
fn a_kernel_enqueues_blocks_with_captures_events_and_local_memory() {
    let source = "kernel void parent(global int *out) {
        long4 captured = (long4)(100);
        size_t global_size[2] = {2, 2}, local_size[2] = {2, 1};
        clk_event_t first;
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(global_size, local_size), 0, NULL, &first,
            ^(local void *memory) {
                local int *shared = memory;
                shared[get_local_id(0)] = get_global_linear_id();
                barrier(CLK_LOCAL_MEM_FENCE);
                out[get_global_linear_id()] = captured.w + shared[1 - get_local_id(0)];
            }, 8u);
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(4, 1, 1), 1, &first, NULL,
            ^{ out[get_global_id(0)] = out[0] + out[3]; });
        release_event(first);
    }";
    let cl = Cl::new();
    let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
    // SAFETY: the context and the device are live, and the list ends in 0.
    let queue =
        unsafe { create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())) }.unwrap();
    for producer in PRODUCERS {
        let out = cl.buffer(&[0; 5]);
        cl.run(&through(&cl, producer, source).built("").kernel("parent"), &[&out], &[1], &[1]);
        assert_eq!(cl.read::<i32>(&out), [101, 100, 103, 102, 203], "{producer}");
    }
    // SAFETY: the queue is not used again.
    assert_eq!(unsafe { clReleaseCommandQueue(queue) }, CL_SUCCESS);
}
