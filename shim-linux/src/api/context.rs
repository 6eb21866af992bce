//! Contexts.

use std::ffi::CString;

use super::{device::devices_of_type, media, prelude::*};
use crate::runtime::{CL_CONTEXT_VA_API_DISPLAY_INTEL, Context, Device, Platform};

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

fn create(
    properties: In<cl_context_properties>,
    notify: Notify,
    user_data: UserData,
    devices: impl FnOnce() -> Result<Vec<Shared<Device>>>,
) -> Result<Shared<Context>> {
    let properties = properties.terminated(2);
    for (name, value) in property_pairs(&properties, CL_INVALID_PROPERTY)? {
        match name {
            CL_CONTEXT_PLATFORM => {
                let is_ours = value as usize == Platform::get().handle().addr();
                ensure(is_ours, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is not this platform")?;
            }
            CL_CONTEXT_INTEROP_USER_SYNC => {
                ensure(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is not a cl_bool")?;
            }
            CL_CONTEXT_VA_API_DISPLAY_INTEL => {}
            _ => return fail(CL_INVALID_PROPERTY, format!("unknown property {name:#x}")),
        }
    }
    ensure(notify.is_some() || user_data.get().is_null(), CL_INVALID_VALUE, "user_data comes without a callback")?;
    let listener = notify.map(|notify| {
        Box::new(move |message: &str| {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the application gave this function for this call.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, user_data.get()) };
        }) as _
    });
    let context = Context::create(devices()?, properties, listener);
    media::check_display(&context).map(|()| context)
}

#[apply(entry_point)]
fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    notify: Notify,
    user_data: UserData,
) -> Result<Shared<Context>> {
    create(properties, notify, user_data, || {
        let mut distinct = Vec::new();
        for device in devices.objects(count, CL_INVALID_VALUE)? {
            if !distinct.contains(&device) {
                distinct.push(device);
            }
        }
        ensure(!distinct.is_empty(), CL_INVALID_VALUE, "there are no devices")?;
        Ok(distinct)
    })
}

#[apply(entry_point)]
fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    notify: Notify,
    user_data: UserData,
) -> Result<Shared<Context>> {
    create(properties, notify, user_data, || devices_of_type(device_type))
}

#[apply(entry_point)]
fn clGetContextInfo(context: Handle<Context>, name: cl_context_info) -> Result<Answer> {
    let context = context.get()?;
    match name {
        CL_CONTEXT_REFERENCE_COUNT => answer(context.reference_count()),
        CL_CONTEXT_DEVICES => answer(&context.devices),
        CL_CONTEXT_NUM_DEVICES => answer(context.devices.len() as cl_uint),
        CL_CONTEXT_PROPERTIES => answer(&context.properties),
        _ => unknown_query(name),
    }
}

/// A callback that takes an object's handle.
pub type Destructor = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

/// `callback` bound to its arguments.
pub fn destructor(callback: Destructor, handle: *mut c_void, user_data: UserData) -> Result<impl FnOnce() + Send> {
    let callback = callback.or_fail(CL_INVALID_VALUE, "the callback is null")?;
    let handle = UserData::new(handle);
    // SAFETY: the application gave this function for this call.
    Ok(move || unsafe { callback(handle.get(), user_data.get()) })
}

#[apply(entry_point)]
fn clSetContextDestructorCallback(context: Handle<Context>, callback: Destructor, user_data: UserData) -> Result<()> {
    let context = context.get()?;
    context.destructors.push(destructor(callback, context.handle(), user_data)?);
    Ok(())
}
