//! Very many commands and queues, and a process that is short of memory or of threads.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc;

use cruller_tests::{Cl, Sandbox, create, raw::*};

use super::{Event, INCREMENT, Queue, count_own, extension, extensions::command_buffer};

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

fn set_limit(resource: libc::__rlimit_resource_t, limit: u64) {
    // SAFETY: the calls write and read one `rlimit`.
    unsafe {
        let mut limits = std::mem::zeroed();
        assert_eq!(libc::getrlimit(resource, &mut limits), 0);
        limits.rlim_cur = limit.min(limits.rlim_max);
        assert_eq!(libc::setrlimit(resource, &limits), 0);
    }
}

/// Repeats `call` with little room in the address space, until it fails. Then `recover` runs with no more room.
fn exhaust_memory(mut call: impl FnMut() -> Result<(), cl_int>, recover: impl FnOnce() -> Result<(), cl_int>) {
    call().unwrap();
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: `sysconf` takes any name.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    set_limit(libc::RLIMIT_AS, pages * page_size + (28 << 20));
    let code = std::iter::repeat_with(&mut call).find_map(Result::err);
    let recovered = recover();
    set_limit(libc::RLIMIT_AS, u64::MAX);
    assert!(matches!(code, Some(CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE)), "{code:?}");
    assert_eq!((recovered, call()), (Ok(()), Ok(())));
}

#[test]
fn a_call_that_is_repeated_up_to_the_address_space_limit_returns_an_error() {
    type Pointer = *mut c_void;
    unsafe extern "C" fn on_event(_: cl_event, _: cl_int, _: Pointer) {}
    unsafe extern "C" fn on_release(_: cl_mem, _: Pointer) {}
    fn repeat_one() {
        let cl = Cl::new();
        let (program, data, gate) = (cl.build(INCREMENT, ""), cl.buffer(&[0]), Event::user(&cl));
        let (kernel, queue, free) = (program.kernel("increment"), Queue::new(&cl, 0), Queue::new(&cl, OUT_OF_ORDER));
        let (commands, none) = (command_buffer(&cl, &queue), null_mut());
        let record: unsafe extern "C" fn(Pointer, Pointer, Pointer, u32, Pointer, Pointer, Pointer) -> i32 =
            extension(&cl, "clCommandBarrierWithWaitListKHR");
        let (done, name) = (Event::user(&cl), std::env::var("CALL").unwrap());
        // The harness allocates on its first use of a function.
        Event::user(&cl).end(CL_COMPLETE);
        cl.finish().unwrap();
        // The markers behind this are all set aside at once, when it ends.
        free.barrier(&[&gate]);
        // SAFETY: the objects are alive. What is created is never released.
        let call = || unsafe {
            match name.as_str() {
                "launch" => kernel.set(0, &data).and_then(|()| {
                    status(clEnqueueNDRangeKernel(
                        queue.0,
                        kernel.0,
                        1,
                        null(),
                        &1,
                        null(),
                        1,
                        &gate.0,
                        &mut null_mut(),
                    ))
                }),
                "marker" => status(clEnqueueMarkerWithWaitList(free.0, 1, &done.0, null_mut())),
                "record" => status(record(commands, none, none, 0, none, none, none)),
                "callback" => status(clSetEventCallback(gate.0, CL_COMPLETE, Some(on_event), none)),
                "destructor" => status(clSetMemObjectDestructorCallback(data.0, Some(on_release), none)),
                "event" => create!(clCreateUserEvent(cl.context)).map(drop),
                "queue" => create!(clCreateCommandQueue(cl.context, cl.device, 0)).map(drop),
                "kernel" => create!(clCloneKernel(kernel.0)).map(drop),
                "buffer" => create!(clCreateBuffer(cl.context, 0, 4, none)).map(drop),
                other => panic!("there is no call {other}"),
            }
        };
        // SAFETY: the objects are alive.
        exhaust_memory(call, || unsafe {
            status(clSetUserEventStatus(gate.0, CL_COMPLETE))?;
            status(clFinish(queue.0))?;
            status(clSetUserEventStatus(done.0, CL_COMPLETE))?;
            status(clFinish(free.0)).or_else(|code| if code == CL_OUT_OF_HOST_MEMORY { Ok(()) } else { Err(code) })
        });
    }
    for call in ["launch", "marker", "record", "callback", "destructor", "event", "queue", "kernel", "buffer"] {
        // Further arenas would have address space set aside already, and take long to fill.
        Sandbox::new().env("MALLOC_ARENA_MAX", "1").env("CALL", call).run(repeat_one);
    }
}

#[test]
fn a_chain_of_queues_and_its_callback_end_where_no_thread_can_start() {
    Sandbox::new().run(|| {
        const NOBODY: libc::uid_t = 65534;
        let (cl, (sender, receiver)) = (Cl::new(), mpsc::channel());
        // qemu-user 7.2 keeps a whole processor's state for each thread that fails to start.
        let count = if std::env::var_os("CRULLER_TEST_EMULATOR").is_some() { 200 } else { 10_000 };
        let queues: Vec<_> = (0..count).map(|number| Queue::new(&cl, number % 2 * OUT_OF_ORDER)).collect();
        // SAFETY: the call takes any number. The limit does not bind root, and for others this fails.
        unsafe { libc::setuid(NOBODY) };
        set_limit(libc::RLIMIT_NPROC, 0);
        assert!(std::thread::Builder::new().spawn(|| ()).is_err());
        let gate = Event::user(&cl);
        let last = queues[1..].iter().fold(queues[0].marker(&[&gate]), |last, queue| queue.marker(&[&last]));
        last.on(CL_COMPLETE, move |status| sender.send(status).unwrap());
        gate.end(CL_COMPLETE);
        assert_eq!((last.wait(), receiver.try_recv()), (Ok(()), Ok(CL_COMPLETE)));
    });
}

#[test]
fn two_queues_that_take_turns_need_few_threads() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        let (gate, queues) = (Event::user(&cl), [(); 2].map(|()| Queue::new(&cl, 0)));
        let last = (1..50_000).fold(queues[0].marker(&[&gate]), |last, turn| queues[turn % 2].marker(&[&last]));
        gate.end(CL_COMPLETE);
        last.wait().unwrap();
        assert!(count_own("task") <= 10, "{} threads", count_own("task"));
    });
}

/// Looking at the whole list, or at every marker, for each event would take hours.
#[test]
fn a_long_wait_list_with_many_markers_behind_it_ends_in_any_order() {
    const COUNT: usize = 30_000;
    let cl = Cl::new();
    let (queue, done) = (Queue::new(&cl, OUT_OF_ORDER), Event::user(&cl));
    done.end(CL_COMPLETE);
    let gates: Vec<_> = (0..COUNT).map(|_| Event::user(&cl)).collect();
    queue.marker(&Vec::from_iter(&gates));
    let behind: Vec<_> = (0..COUNT).map(|_| queue.marker(&[])).collect();
    for gate in gates.iter().rev() {
        assert!(behind[0].status() > CL_COMPLETE);
        gate.end(CL_COMPLETE);
        queue.marker(&[&done]).wait().unwrap();
    }
    behind[COUNT - 1].wait().unwrap();
    assert!(behind.iter().all(|marker| marker.status() == CL_COMPLETE));
}
