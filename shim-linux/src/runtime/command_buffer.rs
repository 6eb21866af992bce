//! Command buffers: commands that are checked once and enqueued many times.

use std::sync::Arc;

use opencl_sys::*;

use super::{Action, Object, Queue, Shared};
use crate::{
    error::{Result, ensure, fail},
    os::Lock,
};

enum State {
    Recording(Vec<Action>),
    Executable(Arc<Vec<Action>>),
}

/// Commands run in the order of recording, which satisfies any sync points: those can name only earlier commands.
pub struct CommandBuffer {
    state: Lock<State>,
    pub queue: Shared<Queue>,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_command_buffer_properties_khr>,
}

const FINALIZED: &str = "the command buffer is already finalized";

impl CommandBuffer {
    pub fn create(queue: Shared<Queue>, properties: Vec<cl_command_buffer_properties_khr>) -> Shared<Self> {
        Object::new(Self { state: Lock::new(State::Recording(Vec::new())), queue, properties })
    }

    /// Appends a command that comes after the sync points `waits`, and returns its own. They count from 1.
    pub fn record(&self, action: Action, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let State::Recording(actions) = &mut *self.state.lock() else { return fail(CL_INVALID_OPERATION, FINALIZED) };
        let are_known = waits.iter().all(|point| (1..=actions.len()).contains(&(*point as usize)));
        ensure(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a sync point is not of this command buffer")?;
        actions.try_reserve(1)?;
        actions.push(action);
        Ok(actions.len() as cl_sync_point_khr)
    }

    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        let State::Recording(actions) = &mut *state else { return fail(CL_INVALID_OPERATION, FINALIZED) };
        *state = State::Executable(std::mem::take(actions).into());
        Ok(())
    }

    /// The action that runs every command, once the buffer is finalized.
    pub fn action(&self) -> Option<Action> {
        if let State::Executable(actions) = &*self.state.lock() {
            Some(Action::Sequence(actions.clone()))
        } else {
            None
        }
    }
}
