//! How the application hears of a command that never ran.

use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Kernel, Memory, create, raw::*};

use super::{Event, Queue};

struct Setup {
    /// It is accepted, and fails when it runs.
    failing: Kernel,
    data: Memory,
    queue: Queue,
    _default_queue: Queue,
    cl: Cl,
}

impl Setup {
    fn new() -> Self {
        let source = "kernel void fail() {
            clk_event_t never = create_user_event();
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &never, NULL, ^{});
        }";
        let cl = Cl::new();
        Self {
            failing: cl.build(source, "-cl-std=CL2.0").kernel("fail"),
            data: cl.buffer(&[0]),
            queue: Queue::new(&cl, 0),
            _default_queue: Queue::new(&cl, super::device_enqueue::DEFAULT_QUEUE),
            cl,
        }
    }

    fn fail(&self) -> Event {
        self.queue.launch(&self.failing, 1, &[])
    }

    fn read(&self, queue: &Queue) -> Result<(), cl_int> {
        let mut word = 0;
        let word = (&raw mut word).cast::<u32>().cast();
        // SAFETY: the objects are alive, and the destination has four bytes.
        status(unsafe { clEnqueueReadBuffer(queue.0, self.data.0, CL_TRUE, 0, 4, word, 0, null(), null_mut()) })
    }

    fn finish(&self) -> Result<(), cl_int> {
        // SAFETY: the queue is alive.
        status(unsafe { clFinish(self.queue.0) })
    }
}

#[test]
fn each_kind_of_wait_reports_an_earlier_failure_once_and_so_does_the_next_finish() {
    let setup = Setup::new();
    let (queue, data) = (&setup.queue, &setup.data);
    // SAFETY: the objects are alive.
    let map = || unsafe {
        let address = create!(clEnqueueMapBuffer(queue.0, data.0, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, null(), null_mut()))?;
        status(clEnqueueUnmapMemObject(queue.0, data.0, address, 0, null(), null_mut()))
    };
    let waits: [&dyn Fn() -> _; 3] = [&|| setup.read(queue), &map, &|| queue.marker(&[]).wait()];
    for wait in waits {
        setup.fail();
        let results = [wait(), wait(), setup.finish(), setup.finish()];
        assert_eq!(results, [Err(CL_OUT_OF_RESOURCES), Ok(()), Err(CL_OUT_OF_RESOURCES), Ok(())]);
    }
}

#[test]
fn a_wait_reports_no_failure_that_is_later_or_known() {
    let setup = Setup::new();
    let (before, failed) = (setup.queue.marker(&[]), setup.fail());
    assert_eq!(failed.wait(), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(setup.read(&setup.queue), Ok(()));

    setup.fail();
    let after = setup.queue.marker(&[]);
    super::eventually(|| after.status() == CL_COMPLETE);
    assert_eq!([before.wait(), after.wait()], [Ok(()), Err(CL_OUT_OF_RESOURCES)]);
}

#[test]
fn a_failure_reaches_the_queues_that_depend_on_it_but_a_cancellation_is_none() {
    let setup = Setup::new();
    let (other, cancelled) = (Queue::new(&setup.cl, 0), Event::user(&setup.cl));
    cancelled.end(-1000);
    other.marker(&[&cancelled]);
    assert_eq!(setup.read(&other), Ok(()));
    other.marker(&[&setup.fail()]);
    assert_eq!(setup.read(&other), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
}
