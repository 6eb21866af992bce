//! The commands that may be using an allocation of unified shared memory, which a blocking free waits for.

use std::sync::Arc;

use super::{SharedAllocation, SharedKind, SharedMemory};
use crate::{
    error::Result,
    os::Lock,
    runtime::{Action, Event, Shared, Unowned},
};

/// The events of commands. A command keeps its event alive until it has ended.
#[derive(Default)]
pub struct Users(Lock<Vec<Unowned<Event>>>);

impl Users {
    /// To be called before the command is enqueued, while it can still be refused.
    pub fn make_room(&self) -> Result<()> {
        let mut events = self.0.lock();
        if events.len() == events.capacity() {
            events.retain(|event| event.upgrade().is_some_and(|event| !event.has_ended()));
            // With as much room again, the next such pass is paid for.
            let kept = events.len();
            events.try_reserve(kept + 1)?;
        }
        Ok(())
    }

    pub fn add(&self, event: &Shared<Event>) {
        self.0.lock().push(Arc::downgrade(event));
    }

    fn wait(&self) -> Result<()> {
        let (all, mut events) = (self.0.lock(), Vec::new());
        events.try_reserve_exact(all.len())?;
        events.extend_from_slice(&all);
        drop(all);
        events.iter().filter_map(Unowned::upgrade).for_each(|event| event.wait());
        Ok(())
    }
}

impl SharedMemory {
    /// The lists that the event of a command with this action belongs in.
    pub fn users_to_join(&self, action: &Action) -> Vec<Arc<Users>> {
        let mut lists = Vec::new();
        if self.has_had_unified() {
            self.collect_lists(action, &mut lists);
        }
        lists
    }

    /// Waits for the commands so far that may use `allocation`.
    pub fn wait_for_users(&self, allocation: &SharedAllocation) -> Result<()> {
        allocation.users.wait().and_then(|()| self.users_of_any.wait())
    }

    fn collect_lists(&self, action: &Action, lists: &mut Vec<Arc<Users>>) {
        let mut add = |address: usize| {
            let allocation = self.find_up_to_end(address).filter(|it| matches!(it.kind, SharedKind::Unified { .. }));
            lists.extend(allocation.map(|allocation| allocation.users.clone()));
        };
        match action {
            Action::Nothing | Action::Marker | Action::Barrier | Action::HandOver(..) => {}
            Action::Kernel(launch) if launch.invocation.reach.is_unlimited => lists.push(self.users_of_any.clone()),
            // A native kernel's arguments may hold any pointer.
            Action::OnHost(_, Some(_)) => lists.push(self.users_of_any.clone()),
            Action::Kernel(launch) => {
                let buffers = launch.memory.iter().map(|memory| memory.host_address().addr());
                buffers.chain(launch.invocation.reach.addresses.iter().copied()).for_each(add);
            }
            Action::Copy { from, to, .. } => [from, to].into_iter().for_each(|side| add(side.base.address().addr())),
            Action::Fill { to, .. } => add(to.base.address().addr()),
            Action::Map(_, base) | Action::Unmap(_, base) => add(base.address().addr()),
            Action::OnHost(visits, None) | Action::Migrate(visits) => {
                visits.iter().for_each(|visit| add(visit.memory.host_address().addr()));
            }
            Action::Sequence(actions) => actions.iter().for_each(|action| self.collect_lists(action, lists)),
        }
    }
}
