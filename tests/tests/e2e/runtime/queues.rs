//! The order of commands, their progress, and callbacks.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use cruller_tests::{Cl, Memory, create, info, raw::*};

use super::{Event, INCREMENT, Queue, eventually};

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const PATIENCE: Duration = Duration::from_secs(60);

/// A buffer whose contents the test can watch with no OpenCL call.
fn watched(cl: &Cl, value: &AtomicI32) -> Memory {
    // SAFETY: callers finish their queues before `value` goes.
    Memory(unsafe { create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4, value.as_ptr().cast())) }.unwrap())
}

#[test]
fn work_progresses_with_nobody_waiting_flushed_or_not() {
    let (cl, value) = (Cl::new(), AtomicI32::new(0));
    let (kernel, buffer) = (cl.build(INCREMENT, "").kernel("increment"), watched(&cl, &value));
    kernel.set(0, &buffer).unwrap();
    for (round, flush) in (1..).zip([true, false, false, true]) {
        cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
        if flush {
            // SAFETY: the queue is alive.
            status(unsafe { clFlush(cl.queue) }).unwrap();
        }
        eventually(|| value.load(SeqCst) == round);
        // Long enough for the driver's threads to go to sleep.
        std::thread::sleep(Duration::from_millis(80));
    }
    cl.finish().unwrap();
}

#[test]
fn a_released_queue_still_runs_its_commands() {
    let cl = Cl::new();
    let (gate, queue) = (Event::user(&cl), Queue::new(&cl, 0));
    let (sender, receiver) = mpsc::channel();
    queue.marker(&[&gate]).on(CL_COMPLETE, move |status| sender.send(status).unwrap());
    drop(queue);
    gate.end(CL_COMPLETE);
    assert_eq!(receiver.recv_timeout(PATIENCE), Ok(CL_COMPLETE));
}

#[test]
fn commands_overtake_only_in_an_out_of_order_queue_and_never_a_barrier() {
    let cl = Cl::new();
    let (done, gate) = (Event::user(&cl), Event::user(&cl));
    done.end(CL_COMPLETE);
    let (ordered, free) = (Queue::new(&cl, 0), Queue::new(&cl, OUT_OF_ORDER));
    let held = [ordered.marker(&[&gate]), ordered.marker(&[&done]), free.marker(&[&gate]), free.marker(&[])];
    let overtaking = free.marker(&[&done]);
    let behind_barrier = [free.barrier(&[]), free.marker(&[&done])];
    overtaking.wait().unwrap();
    std::thread::sleep(Duration::from_millis(20));
    assert!(held.iter().chain(&behind_barrier).all(|event| event.status() > CL_RUNNING));
    gate.end(CL_COMPLETE);
    behind_barrier.iter().rev().chain(&held).for_each(|event| event.wait().unwrap());
}

#[test]
fn a_random_graph_over_several_queues_runs_in_the_order_of_its_edges() {
    let source = "kernel void stamp(global int *times, int me) { times[me] = atomic_inc(times) + 1; }";
    const COMMANDS: usize = 300;
    let cl = Cl::new();
    let kernel = cl.build(source, "").kernel("stamp");
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let queues = [0, 0, OUT_OF_ORDER, OUT_OF_ORDER].map(|flags| Queue::new(&cl, flags));
        let (times, gate) = (cl.buffer(&[0; COMMANDS + 1]), Event::user(&cl));
        kernel.set(0, &times).unwrap();
        let (mut events, mut edges) = (Vec::<Event>::new(), Vec::new());
        let (mut members, mut fenced) = ([const { Vec::new() }; 4], [0; 4]);
        for me in 0..COMMANDS {
            let queue = random.usize(..4);
            if queue < 2 || random.u8(..10) == 0 {
                queues[queue].barrier(&[]);
                fenced[queue] = members[queue].len();
            }
            let named: Vec<_> = (0..random.usize(..3).min(me)).map(|_| random.usize(..me)).collect();
            let mut waits: Vec<_> = named.iter().map(|earlier| &events[*earlier]).collect();
            waits.extend((random.u8(..40) == 0).then_some(&gate));
            kernel.set(1, &(me as i32 + 1)).unwrap();
            let event = queues[queue].launch(&kernel, 1, &waits);
            edges.extend(named.iter().chain(&members[queue][..fenced[queue]]).map(|earlier| (*earlier, me)));
            events.push(event);
            members[queue].push(me);
        }
        gate.end(CL_COMPLETE);
        random.shuffle(&mut events);
        events.iter().for_each(|event| event.wait().unwrap());
        let times = cl.read::<i32>(&times);
        assert_eq!(times[0], COMMANDS as i32);
        assert!(edges.iter().all(|(earlier, later)| times[earlier + 1] < times[later + 1]), "seed {seed}");
    }
}

#[test]
fn a_failed_event_stops_only_the_commands_that_wait_for_it() {
    let cl = Cl::new();
    let (kernel, data, queue) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0]), Queue::new(&cl, 0));
    kernel.set(0, &data).unwrap();
    let gate = Event::user(&cl);
    let first = queue.launch(&kernel, 1, &[&gate]);
    let (second, unrelated) = (queue.launch(&kernel, 1, &[&first]), queue.launch(&kernel, 1, &[]));
    let (sender, receiver) = mpsc::channel();
    second.on(CL_COMPLETE, move |status| sender.send(status).unwrap());
    gate.end(-1000);
    assert_eq!(second.wait(), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert!(receiver.recv_timeout(PATIENCE).unwrap() < 0);
    unrelated.wait().unwrap();
    assert_eq!(cl.read::<i32>(&data), [1]);
    // SAFETY: the objects are alive, and the destination has four bytes.
    let read =
        unsafe { clEnqueueReadBuffer(queue.0, data.0, CL_TRUE, 0, 4, [0].as_mut_ptr().cast(), 1, &gate.0, null_mut()) };
    assert_eq!(read, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn a_callback_of_any_status_may_enqueue_and_wait_on_its_own_queue() {
    let cl = Cl::new();
    let (kernel, data) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0]));
    kernel.set(0, &data).unwrap();
    for (round, wanted) in (1..).zip([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]) {
        let (gate, queue, (sender, receiver)) = (Event::user(&cl), Queue::new(&cl, 0), mpsc::channel());
        let (handle, buffer) = (queue.0, data.0);
        queue.launch(&kernel, 1, &[&gate]).on(wanted, move |status| {
            let mut seen = 0;
            // SAFETY: the test keeps the objects alive until it has heard from here.
            let code = unsafe {
                clEnqueueReadBuffer(handle, buffer, CL_TRUE, 0, 4, (&raw mut seen).cast(), 0, null(), null_mut())
            };
            sender.send((status, code, seen)).unwrap();
        });
        gate.end(CL_COMPLETE);
        assert_eq!(receiver.recv_timeout(PATIENCE), Ok((wanted, CL_SUCCESS, round)));
    }
}

#[test]
fn destructors_run_newest_first_once_the_last_command_is_done_and_may_call_back() {
    type Record = (Arc<Mutex<Vec<u32>>>, u32, cl_command_queue);
    unsafe extern "C" fn note(_: cl_mem, record: *mut std::ffi::c_void) {
        // SAFETY: the test boxed this record for one call, and its queue is alive.
        unsafe {
            let (order, number, queue) = *Box::from_raw(record.cast::<Record>());
            assert_eq!(clFinish(queue), CL_SUCCESS);
            order.lock().unwrap().push(number);
        }
    }
    let (cl, order) = (Cl::new(), Arc::new(Mutex::new(Vec::new())));
    let (kernel, data, queue) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0]), Queue::new(&cl, 0));
    for number in [1, 2] {
        let record = Box::into_raw(Box::<Record>::new((order.clone(), number, queue.0)));
        // SAFETY: `note` takes this record.
        status(unsafe { clSetMemObjectDestructorCallback(data.0, Some(note), record.cast()) }).unwrap();
    }
    kernel.set(0, &data).unwrap();
    let gate = Event::user(&cl);
    let launched = queue.launch(&kernel, 1, &[&gate]);
    drop(data);
    assert!(order.lock().unwrap().is_empty());
    gate.end(CL_COMPLETE);
    launched.wait().unwrap();
    assert_eq!(*order.lock().unwrap(), [2, 1]);
    assert_eq!(cl.enqueue(&kernel, &[], &[1], &[]), Err(CL_INVALID_MEM_OBJECT));
}

#[test]
fn profiling_times_are_in_order_and_on_the_hosts_clock() {
    let cl = Cl::new();
    let (kernel, data) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&vec![0; 1 << 16]));
    kernel.set(0, &data).unwrap();
    // SAFETY: the device and the events are alive.
    let (now, time) = unsafe {
        let now = || {
            let mut time = 0;
            status(clGetHostTimer(cl.device, &mut time)).map(|()| time).unwrap()
        };
        (now, |event: &Event, name| info!(clGetEventProfilingInfo(event.0, name)).map(|times: Vec<u64>| times[0]))
    };
    let before = now();
    let [timed, untimed] = [CL_QUEUE_PROFILING_ENABLE, 0].map(|flags| {
        let event = Queue::new(&cl, flags).launch(&kernel, 1 << 16, &[]);
        event.wait().map(|()| event).unwrap()
    });
    let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    let times: Vec<_> =
        [before].into_iter().chain(names.map(|name| time(&timed, name).unwrap())).chain([now()]).collect();
    assert!(times.is_sorted() && times[3] < times[4], "{times:?}");
    assert_eq!(time(&untimed, CL_PROFILING_COMMAND_END), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
}

#[test]
fn many_threads_share_one_queue() {
    const THREADS: usize = 8;
    const ROUNDS: usize = 500;
    let cl = Cl::new();
    let (kernel, data) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0; 64]));
    kernel.set(0, &data).unwrap();
    let handles = [cl.queue, kernel.0].map(|handle| handle.expose_provenance());
    let work = move || {
        let [queue, kernel] = handles.map(std::ptr::with_exposed_provenance_mut);
        for round in 0..ROUNDS {
            // SAFETY: the objects outlive the threads.
            unsafe {
                status(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &64, null(), 0, null(), null_mut())).unwrap();
                status(if round % 7 == 0 { clFinish(queue) } else { clFlush(queue) }).unwrap();
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(cl.read::<i32>(&data), [(THREADS * ROUNDS) as i32; 64]);
}

#[test]
fn a_host_queue_of_each_priority_runs_its_commands() {
    const PRIORITY: u64 = 0x1096;
    fn queue(cl: &Cl, properties: &[u64]) -> Result<Queue, cl_int> {
        // SAFETY: the objects are alive, and the list has its terminator.
        unsafe { create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())) }.map(Queue)
    }
    super::on_each_device(|| {
        let cl = Cl::new();
        let (kernel, count) = (cl.build(INCREMENT, "").kernel("increment"), cl.buffer(&[0]));
        kernel.set(0, &count).unwrap();
        for priority in [1, 2, 4] {
            queue(&cl, &[PRIORITY, priority, 0]).unwrap().launch(&kernel, 1, &[]).wait().unwrap();
        }
        assert_eq!(cl.read::<i32>(&count), [3]);
        assert_eq!([0, 3, 8].map(|priority| queue(&cl, &[PRIORITY, priority, 0]).err()), [Some(CL_INVALID_VALUE); 3]);
        let on_device = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE];
        assert_eq!(queue(&cl, &[&on_device[..], &[PRIORITY, 2, 0]].concat()).err(), Some(CL_INVALID_QUEUE_PROPERTIES));
    });
}
