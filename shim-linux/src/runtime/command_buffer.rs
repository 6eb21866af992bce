//! Command buffers: commands that are checked once and enqueued many times.

use std::{collections::BTreeMap, sync::Arc};

use opencl_sys::*;

use super::{Action, LaunchSettings, MutableCommand, Object, Queue, Shared};
use crate::{
    error::{OrFail, Result, ensure},
    os::Lock,
};

#[derive(Default)]
struct State {
    /// Each enqueued instance shares these, so an update leaves it as it was.
    actions: Arc<Vec<Arc<Action>>>,
    /// The commands that the application has a handle to, by their place in `actions`.
    mutable: BTreeMap<usize, Shared<MutableCommand>>,
    /// How many of those still lack arguments.
    incomplete: usize,
    is_finalized: bool,
}

/// What a command buffer is created with.
#[derive(Default)]
pub struct CommandBufferSettings {
    pub is_mutable: bool,
    /// Whether the application has promised that no update adds work-groups.
    pub keeps_group_counts: bool,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_command_buffer_properties_khr>,
}

/// Commands run in the order of recording, which satisfies any sync points: those can name only earlier commands.
pub struct CommandBuffer {
    state: Lock<State>,
    pub queue: Shared<Queue>,
    pub settings: CommandBufferSettings,
}

/// The changes of one update, which take effect together or not at all.
pub struct Update<'a> {
    state: &'a State,
    changed: BTreeMap<usize, LaunchSettings>,
}

impl Update<'_> {
    /// The settings that `command` is to have.
    pub fn settings_of(&mut self, command: &Shared<MutableCommand>) -> Result<&mut LaunchSettings> {
        let is_own = self.state.mutable.get(&command.place) == Some(command);
        ensure(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer")?;
        Ok(self.changed.entry(command.place).or_insert_with(|| command.settings.lock().duplicate()))
    }
}

const FINALIZED: &str = "the command buffer is already finalized";

impl State {
    /// Appends a command that comes after the sync points `waits`, and returns its own. They count from 1.
    fn record(&mut self, action: Action, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        ensure(!self.is_finalized, CL_INVALID_OPERATION, FINALIZED)?;
        let actions = Arc::make_mut(&mut self.actions);
        let are_known = waits.iter().all(|point| (1..=actions.len()).contains(&(*point as usize)));
        ensure(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a sync point is not of this command buffer")?;
        actions.try_reserve(1)?;
        actions.push(Arc::new(action));
        Ok(actions.len() as cl_sync_point_khr)
    }
}

/// Whether this stands in for a launch that lacks arguments.
fn is_incomplete(action: &Action) -> bool {
    !matches!(action, Action::Kernel(_))
}

impl CommandBuffer {
    pub fn create(queue: Shared<Queue>, settings: CommandBufferSettings) -> Shared<Self> {
        Object::new(Self { state: Lock::default(), queue, settings })
    }

    /// Appends a command that comes after the sync points `waits`, and returns its own.
    pub fn record(&self, action: Action, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        self.state.lock().record(action, waits)
    }

    /// The same for the action of a launch's [settings](LaunchSettings::action). `command` is given its place.
    pub fn record_mutable(
        &self,
        action: Action,
        waits: &[cl_sync_point_khr],
        command: impl FnOnce(usize) -> MutableCommand,
    ) -> Result<(cl_sync_point_khr, Shared<MutableCommand>)> {
        let mut state = self.state.lock();
        let (place, lacks_arguments) = (state.actions.len(), is_incomplete(&action));
        let point = state.record(action, waits)?;
        state.incomplete += usize::from(lacks_arguments);
        Ok((point, state.mutable.entry(place).or_insert(Object::new(command(place))).clone()))
    }

    pub fn finalize(&self) -> Result<()> {
        ensure(!std::mem::replace(&mut self.state.lock().is_finalized, true), CL_INVALID_OPERATION, FINALIZED)
    }

    /// Makes the changes that `change` asks for, unless it fails or leaves a launch that cannot run.
    pub fn update(&self, change: impl FnOnce(&mut Update<'_>) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        ensure(state.is_finalized, CL_INVALID_OPERATION, "the command buffer is not finalized")?;
        ensure(self.settings.is_mutable, CL_INVALID_OPERATION, "the command buffer is not mutable")?;
        let mut update = Update { state: &state, changed: BTreeMap::new() };
        change(&mut update)?;
        let with_action = |(place, settings): (usize, LaunchSettings)| {
            let action = settings.action(&self.queue)?;
            let keeps_uniformity = settings.is_uniform() == state.mutable[&place].settings.lock().is_uniform();
            ensure(keeps_uniformity, CL_INVALID_OPERATION, "an update must keep the groups uniform, or not uniform")?;
            Ok((place, settings, Arc::new(action)))
        };
        let mut changes = update.changed.into_iter().map(with_action).collect::<Result<Vec<_>>>()?;
        for (place, settings, action) in &mut changes {
            state.incomplete += usize::from(is_incomplete(action));
            std::mem::swap(&mut Arc::make_mut(&mut state.actions)[*place], action);
            state.incomplete -= usize::from(is_incomplete(action));
            std::mem::swap(&mut *state.mutable[place].settings.lock(), settings);
        }
        // `changes` now holds the old actions, whose memory's callbacks must not run under the lock.
        drop(state);
        Ok(())
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        match &*self.state.lock() {
            State { is_finalized: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            State { incomplete: 1.., .. } => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            _ => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }
    }

    /// The action that runs every command.
    pub fn action(&self) -> Result<Action> {
        let state = self.state.lock();
        let action = (state.is_finalized && state.incomplete == 0).then(|| Action::Sequence(state.actions.clone()));
        action.or_fail(CL_INVALID_OPERATION, "the command buffer is not finalized, or a kernel lacks arguments")
    }
}
