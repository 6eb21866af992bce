//! The Gen device when the kernel driver or the GPU fails. The kernel is a foreign one, so that nothing is compiled.

use std::ptr::{null, null_mut};
use std::time::Duration;

use cruller_tests::raw::*;
use cruller_tests::{Cl, Finished, Kernel, Memory, Sandbox, create, info, project_file};

fn with_fault(fault: &str, child: fn()) -> [Finished; 2] {
    [&["--fault", fault][..], &["--fault", fault, "--async"]].map(|options| {
        Sandbox::new().env("CRULLER_LOG", "1").time_limit(Duration::from_secs(60)).gensim("skl", options).run(child)
    })
}

/// Adds 2 to each of 64 numbers, which start at 1.
struct Adder {
    kernel: Kernel,
    numbers: Memory,
    _ones: Memory,
    cl: Cl,
}

fn saxpy(cl: &Cl) -> Result<Kernel, cl_int> {
    let program = cl.binary(&std::fs::read(project_file("tests/binaries/ocloc-skl-saxpy.zebin")).unwrap())?;
    program.build("").and_then(|()| program.try_kernel("saxpy"))
}

impl Adder {
    fn new() -> Self {
        let cl = Cl::new();
        let (kernel, numbers, ones) = (saxpy(&cl).unwrap(), cl.buffer(&[1f32; 64]), cl.buffer(&[1f32; 64]));
        kernel.set(0, &numbers).and(kernel.set(1, &ones)).and(kernel.set(2, &2f32)).unwrap();
        Self { kernel, numbers, _ones: ones, cl }
    }

    fn enqueue(&self, after: &[cl_event]) -> cl_event {
        let (mut event, list) = (null_mut(), if after.is_empty() { null() } else { after.as_ptr() });
        // SAFETY: the objects are live, and the list has the length that is given.
        let code = unsafe {
            clEnqueueNDRangeKernel(
                self.cl.queue,
                self.kernel.0,
                1,
                null(),
                &64,
                null(),
                after.len() as u32,
                list,
                &mut event,
            )
        };
        status(code).map(|()| event).unwrap()
    }

    /// Runs the kernel once, and gives the status that its event ends with.
    fn run(&self) -> cl_int {
        final_status(self.enqueue(&[]))
    }

    fn number(&self) -> f32 {
        self.cl.read::<f32>(&self.numbers)[63]
    }
}

fn final_status(event: cl_event) -> cl_int {
    // SAFETY: the caller owns one reference to the event, which is given up here.
    unsafe {
        let waited = clWaitForEvents(1, &event);
        let status: cl_int = info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap()[0];
        assert_eq!(waited, if status < 0 { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST } else { CL_SUCCESS });
        clReleaseEvent(event);
        status
    }
}

#[test]
fn a_hang_fails_its_events_and_the_queue_goes_on() {
    let children = with_fault("hang:2", || {
        let adder = Adder::new();
        assert_eq!(adder.run(), CL_COMPLETE);
        let hung = adder.enqueue(&[]);
        let dependent = adder.enqueue(&[hung]);
        assert_eq!(final_status(hung), CL_OUT_OF_RESOURCES);
        assert!(final_status(dependent) < 0);
        assert_eq!((adder.run(), adder.number()), (CL_COMPLETE, 5.0));
    });
    assert!(children.iter().all(|child| child.stderr.contains("hung the GPU")), "{children:?}");
}

#[test]
fn a_gpu_that_always_hangs_or_is_lost_never_hangs_the_application() {
    for fault in ["hang", "lost"] {
        with_fault(fault, || {
            let adder = Adder::new();
            assert_eq!([0; 8].map(|_| adder.run()), [CL_OUT_OF_RESOURCES; 8]);
            assert_eq!(adder.number(), 1.0);
        });
    }
}

#[test]
fn interrupted_requests_are_made_again() {
    with_fault("eintr", || {
        let adder = Adder::new();
        assert_eq!(([0; 3].map(|_| adder.run()), adder.number()), ([CL_COMPLETE; 3], 7.0));
    });
}

#[test]
fn a_submission_without_memory_frees_idle_objects_before_it_fails() {
    with_fault("enomem-submit:2", || {
        let adder = Adder::new();
        assert_eq!(adder.run(), CL_COMPLETE);
        drop(adder.cl.buffer(&[0; 64]));
        assert_eq!((adder.run(), adder.number()), (CL_COMPLETE, 5.0));
    });
    with_fault("enomem-submit", || {
        let adder = Adder::new();
        assert_eq!(([adder.run(), adder.run()], adder.number()), ([CL_OUT_OF_HOST_MEMORY; 2], 1.0));
    });
}

#[test]
fn memory_that_the_gpu_cannot_get_is_an_allocation_failure() {
    // The program takes the first objects.
    with_fault("enomem:3+", || {
        let adder = Adder::new();
        assert_eq!((adder.run(), adder.number()), (CL_MEM_OBJECT_ALLOCATION_FAILURE, 1.0));
    });
    with_fault("enomem", || assert_eq!(saxpy(&Cl::new()).err(), Some(CL_OUT_OF_HOST_MEMORY)));
}

#[test]
fn a_forked_child_gets_errors_and_leaves_its_parents_objects_alone() {
    Sandbox::new().gensim("skl", &[]).run(|| {
        let adder = Adder::new();
        assert_eq!(adder.run(), CL_COMPLETE);
        // SAFETY: the child makes only OpenCL calls, which the driver supports after a fork, and then exits.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let is_refused = create!(clCreateCommandQueue(adder.cl.context, adder.cl.device, 0)).is_err();
                drop(adder);
                libc::_exit((!is_refused).into());
            }
            let mut status = 1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        assert_eq!((adder.run(), adder.number()), (CL_COMPLETE, 5.0));
    });
}
