//! Where and when the callbacks of events run.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use cruller_tests::{Cl, raw::*};

use super::{Event, Queue};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_callback_may_take_a_lock_that_the_calling_thread_holds() {
    let (cl, lock, (sender, receiver)) = (Cl::new(), Arc::new(Mutex::new(())), mpsc::channel());
    let take_lock = |event: &Event| {
        let (lock, sender) = (lock.clone(), sender.clone());
        event.on(CL_COMPLETE, move |_| sender.send(lock.lock().is_ok()).unwrap());
    };
    let held = lock.lock().unwrap();
    let (gate, queue) = (Event::user(&cl), Queue::new(&cl, 0));
    let marker = queue.marker(&[&gate]);
    [&gate, &marker].into_iter().for_each(take_lock);
    gate.end(CL_COMPLETE);
    queue.marker(&[]).wait().unwrap();
    [&gate, &marker].into_iter().for_each(take_lock);
    drop(held);
    assert_eq!([(); 4].map(|()| receiver.recv_timeout(PATIENCE)), [Ok(true); 4]);
}

#[test]
fn the_callbacks_of_a_queue_run_in_order() {
    const COMMANDS: usize = 1000;
    const STATUSES: [cl_int; 3] = [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE];
    let (cl, (sender, receiver)) = (Cl::new(), mpsc::channel());
    let (gate, queue) = (Event::user(&cl), Queue::new(&cl, 0));
    for number in 0..COMMANDS {
        let marker = queue.marker(&[&gate]);
        for wanted in STATUSES {
            let sender = sender.clone();
            marker.on(wanted, move |status| sender.send((number, status)).unwrap());
        }
    }
    gate.end(CL_COMPLETE);
    for expected in (0..COMMANDS).flat_map(|number| STATUSES.map(|status| (number, status))) {
        assert_eq!(receiver.recv_timeout(PATIENCE), Ok(expected));
    }
}

#[test]
fn a_callback_may_wait_for_what_a_later_one_does() {
    let (cl, (sender, receiver)) = (Cl::new(), mpsc::channel());
    let (gate, signal, queue) = (Event::user(&cl), Event::user(&cl), Queue::new(&cl, 0));
    let handle = signal.0;
    // SAFETY: the test keeps the event alive until the first callback has seen it end.
    unsafe {
        queue.marker(&[&gate]).on(CL_COMPLETE, move |_| sender.send(clWaitForEvents(1, &handle)).unwrap());
        queue.marker(&[]).on(CL_COMPLETE, move |_| _ = clSetUserEventStatus(handle, CL_COMPLETE));
    }
    gate.end(CL_COMPLETE);
    assert_eq!(receiver.recv_timeout(PATIENCE), Ok(CL_SUCCESS));
}

#[test]
fn a_long_chain_of_callbacks_does_not_recurse() {
    let cl = Cl::new();
    let events: Vec<_> = (0..50_000).map(|_| Event::user(&cl)).collect();
    for pair in events.windows(2) {
        let next = pair[1].0;
        // SAFETY: the events are alive until the last has ended.
        pair[0].on(CL_COMPLETE, move |_| _ = unsafe { clSetUserEventStatus(next, CL_COMPLETE) });
    }
    events[0].end(CL_COMPLETE);
    assert_eq!(events[events.len() - 1].wait(), Ok(()));
}
