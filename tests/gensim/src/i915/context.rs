//! Contexts and their parameters.

use std::sync::{Arc, Mutex, MutexGuard};

use super::user::UserPointer;
use super::{Answer, Client, EINVAL, ENODEV, ENOENT, Errno, ensure, lock, uapi};
use crate::bits::low_lanes;
use crate::command::ContextState;

const GTT_SIZE: u64 = 0x3;
const NO_ERROR_CAPTURE: u64 = 0x4;
const BANNABLE: u64 = 0x5;
const PRIORITY: u64 = 0x6;
const SSEU: u64 = 0x7;
const RECOVERABLE: u64 = 0x8;
const ADDRESS_SPACE: u64 = 0x9;
const ENGINES: u64 = 0xa;
const PERSISTENCE: u64 = 0xb;
const PROTECTED_CONTENT: u64 = 0xd;

/// A class and an instance, as `i915_engine_class_instance` packs them.
const RENDER_ENGINE: u32 = 0;
const NO_ENGINE: u32 = u32::MAX;

pub struct Context {
    pub hardware: Mutex<ContextState>,
    settings: Mutex<Settings>,
}

#[derive(Default)]
pub struct Settings {
    no_error_capture: bool,
    unrecoverable: bool,
    pub transient: bool,
    priority: i64,
    /// The context's own numbering of engines, if it has one.
    engines: Option<Vec<u32>>,
    /// How many of its batches have hung.
    hangs: u32,
    pub banned: bool,
}

impl Context {
    pub fn new() -> Self {
        Context { hardware: Mutex::default(), settings: Mutex::default() }
    }

    pub fn settings(&self) -> MutexGuard<'_, Settings> {
        lock(&self.settings)
    }

    /// Resets the context after a hang. Linux bans one that is not recoverable at once, and others if they go on.
    pub fn reset(&self, may_ban: bool) {
        *lock(&self.hardware) = ContextState::default();
        let mut settings = self.settings();
        settings.hangs += 1;
        settings.banned = may_ban && (settings.unrecoverable || settings.hangs >= 3);
    }

    /// Whether the low bits of an execbuffer's flags choose the render engine, the only one here.
    pub fn selects_render_engine(&self, selector: u32) -> bool {
        match &self.settings().engines {
            Some(engines) => engines.get(selector as usize) == Some(&RENDER_ENGINE),
            None => selector <= 1,
        }
    }

    fn set(&self, client: &Client, request: &uapi::ContextParameter, user: UserPointer) -> Answer {
        ensure(request.size == 0 || matches!(request.parameter, ENGINES | SSEU), EINVAL)?;
        let mut settings = self.settings();
        match request.parameter {
            NO_ERROR_CAPTURE => settings.no_error_capture = request.value != 0,
            BANNABLE => ensure(request.value != 0, Errno(libc::EPERM))?,
            RECOVERABLE => settings.unrecoverable = request.value == 0,
            // Both need a scheduler, which Gen7 lacks.
            PERSISTENCE | PRIORITY if client.config().model.generation == 7 => return Err(ENODEV),
            PERSISTENCE => settings.transient = request.value == 0,
            PRIORITY => {
                let priority = request.value as i64;
                ensure((-1023..=1023).contains(&priority), EINVAL)?;
                ensure(priority <= 0, Errno(libc::EPERM))?;
                settings.priority = priority;
            }
            ADDRESS_SPACE => client.file().address_spaces.get(u32::try_from(request.value).map_err(|_| ENOENT)?)?,
            ENGINES => {
                let list_size = request.size.checked_sub(8).filter(|size| size.is_multiple_of(4)).ok_or(EINVAL)?;
                ensure(list_size / 4 <= 64 && settings.engines.is_none(), EINVAL)?;
                ensure(user.at(request.value).read::<u64>()? == 0, EINVAL)?;
                let engines = user.at(request.value).offset(8).read_array(list_size / 4)?;
                ensure(engines.iter().all(|engine| matches!(*engine, RENDER_ENGINE | NO_ENGINE)), ENOENT)?;
                settings.engines = Some(engines);
            }
            SSEU => {
                ensure(request.size as usize >= size_of::<uapi::Sseu>(), EINVAL)?;
                ensure(client.config().model.generation == 11, ENODEV)?;
            }
            PROTECTED_CONTENT => ensure(request.value == 0, ENODEV)?,
            _ => return Err(EINVAL),
        }
        Ok(())
    }
}

pub fn create(client: &Client, create: &mut uapi::CreateContext, user: UserPointer) -> Answer {
    const USE_EXTENSIONS: u32 = 1;
    const SINGLE_TIMELINE: u32 = 2;
    const SET_PARAMETER: u32 = 0;
    ensure(create.flags & !(USE_EXTENSIONS | SINGLE_TIMELINE) == 0, EINVAL)?;
    let context = Context::new();
    if create.flags & USE_EXTENSIONS != 0 {
        user.at(create.extensions).each_extension(|name, body| {
            let request: uapi::ContextParameter = body.read()?;
            ensure(name == SET_PARAMETER && request.context == 0, EINVAL)?;
            context.set(client, &request, user)
        })?;
    }
    create.context = client.file().contexts.insert(Arc::new(context));
    Ok(())
}

pub fn destroy(client: &Client, destroy: &mut uapi::Handle, _: UserPointer) -> Answer {
    ensure(destroy.value == 0, EINVAL)?;
    ensure(destroy.handle != 0, ENOENT)?;
    client.file().contexts.remove(destroy.handle).map(drop)
}

pub fn set_parameter(client: &Client, request: &mut uapi::ContextParameter, user: UserPointer) -> Answer {
    let context = client.file().contexts.get(request.context)?;
    context.set(client, request, user)
}

pub fn get_parameter(client: &Client, request: &mut uapi::ContextParameter, user: UserPointer) -> Answer {
    let context = client.file().contexts.get(request.context)?;
    let settings = context.settings();
    request.value = match request.parameter {
        GTT_SIZE => client.config().model.address_space_size(),
        NO_ERROR_CAPTURE => settings.no_error_capture.into(),
        BANNABLE => 1,
        PRIORITY => settings.priority as u64,
        RECOVERABLE => (!settings.unrecoverable).into(),
        PERSISTENCE => (!settings.transient).into(),
        PROTECTED_CONTENT => 0,
        ADDRESS_SPACE => client.file().address_spaces.insert(()).into(),
        SSEU => return get_sseu(client, request, user),
        _ => return Err(EINVAL),
    };
    request.size = 0;
    Ok(())
}

fn get_sseu(client: &Client, request: &mut uapi::ContextParameter, user: UserPointer) -> Answer {
    let size = size_of::<uapi::Sseu>() as u32;
    if request.size != 0 {
        ensure(request.size >= size, EINVAL)?;
        let (model, asked) = (client.config().model, user.at(request.value).read::<uapi::Sseu>()?);
        ensure(asked.engine == RENDER_ENGINE && asked.reserved == 0 && asked.flags <= 1, EINVAL)?;
        let (subslices, eus) = (low_lanes(model.subslices).into(), [model.eus_per_subslice as u16; 2]);
        user.at(request.value).write(uapi::Sseu { slices: 1, subslices, eus, ..asked })?;
    }
    request.size = size;
    Ok(())
}

pub fn reset_stats(client: &Client, stats: &mut uapi::ResetStats, _: UserPointer) -> Answer {
    ensure(stats.flags == 0 && stats.pad == 0, EINVAL)?;
    let context = client.file().contexts.get(stats.context)?;
    // Only an administrator is told the device's count of resets.
    (stats.resets, stats.guilty, stats.innocent) = (0, context.settings().hangs, 0);
    Ok(())
}

/// A batch sees just the objects that it lists, so an address space is only a name.
pub fn create_address_space(client: &Client, request: &mut uapi::AddressSpace, _: UserPointer) -> Answer {
    ensure(request.flags == 0 && request.extensions == 0, EINVAL)?;
    ensure(client.config().model.generation > 7, ENODEV)?;
    request.id = client.file().address_spaces.insert(());
    Ok(())
}

pub fn destroy_address_space(client: &Client, request: &mut uapi::AddressSpace, _: UserPointer) -> Answer {
    ensure(request.flags == 0 && request.extensions == 0, EINVAL)?;
    client.file().address_spaces.remove(request.id)
}
