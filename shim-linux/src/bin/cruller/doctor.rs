//! `cruller doctor`: everything that stands between an application and a device, with the command that mends it.

use std::{
    env, fs,
    io::ErrorKind,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use cruller::tool::{cache, worker_environment, worker_path};
use opencl_sys::CL_DEVICE_NAME;

use crate::{
    cl::{self, Device, Range, Session, Value},
    devices::ALL_KINDS,
    environment::{Environment, VENDORS, path_variable},
    exec::{self, LIBRARY, NO_LIBRARY},
    failure::Result,
    loader, print,
};

const INSTALL: &str = "make && sudo make install   # in a clone of Cruller";

enum Finding {
    Fine(String),
    /// Nothing is broken; with a command, more could be had.
    Note(String, Option<String>),
    Problem(String, String),
}

use Finding::{Fine, Note, Problem};

pub fn run() -> Result<()> {
    let wanted = env::var("CRULLER_DEVICES").ok().filter(|list| !list.trim().is_empty()).unwrap_or("cpu".into());
    // SAFETY: the driver has not been used yet.
    unsafe { cl::configure("CRULLER_DEVICES", &format!("{wanted},{ALL_KINDS}")) };

    let findings = loading().into_iter().chain([compiler(), cache_folder()]).chain(devices(&wanted)).chain(darktable());
    let mut problems = 0;
    for finding in findings {
        print(match finding {
            Fine(what) => format!("ok       {what}\n"),
            Note(what, None) => format!("note     {what}\n"),
            Note(what, Some(command)) => format!("note     {what}\n         $ {command}\n"),
            Problem(what, command) => {
                problems += 1;
                format!("PROBLEM  {what}\n         $ {command}\n")
            }
        })?;
    }
    match problems {
        0 => Ok(()),
        1 => Err("found a problem".into()),
        _ => Err(format!("found {problems} problems").into()),
    }
}

/// A path as one word of a shell command.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-+".contains(letter));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn loading() -> Vec<Finding> {
    let Some(loader) = loader::path() else {
        let install = "sudo apt install ocl-icd-libopencl1".into();
        return vec![Problem("the ICD loader, libOpenCL.so.1, is missing".into(), install)];
    };
    vec![Fine(format!("the ICD loader is {}", loader.display())), registration()]
}

fn registration() -> Finding {
    let drivers = match loader::drivers() {
        Ok(drivers) => drivers,
        Err(why) => {
            let fault = format!("listing the platforms fails, so one of the installed drivers is broken: {why}");
            return Problem(fault, "cruller exec -- COMMAND   # leaves the other drivers out".into());
        }
    };
    let own = exec::library();
    let is_ours = |library: &&PathBuf| library.ends_with(LIBRARY) || Some(*library) == own.as_ref();
    match (&drivers.iter().filter(is_ours).collect::<Vec<_>>()[..], &own) {
        ([], None) => Problem(NO_LIBRARY.into(), INSTALL.into()),
        ([], Some(_)) => unregistered(),
        ([found], Some(own)) if *found != own => {
            Note(format!("applications find {}, not this command's {}", found.display(), own.display()), None)
        }
        ([found], _) => Fine(format!("applications find {}", found.display())),
        (found, _) => Note(format!("applications find Cruller {} times: {found:?}", found.len()), None),
    }
}

fn unregistered() -> Finding {
    let chosen =
        ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(|name| Some((name, path_variable(name)?)));
    let environment = Environment::active();
    let vendors = chosen.as_ref().map_or(&environment.vendors, |(_, path)| path);
    let mut fault = match named_in(vendors) {
        Some(name) if name.trim() != name => format!("{} names {name:?}, with white space", vendors.display()),
        Some(name) if Path::new(&name).is_absolute() && !Path::new(&name).exists() => {
            format!("{} names {name}, which does not exist", vendors.display())
        }
        Some(name) => format!("{} names {name}, which the loader cannot load", vendors.display()),
        None => format!("applications do not find Cruller through {}", vendors.display()),
    };
    fault += &chosen
        .as_ref()
        .map_or("; `cruller exec -- COMMAND` works without that".into(), |(name, _)| format!(" ({name} is set)"));
    let register = quoted(&env::current_exe().unwrap_or("cruller".into())) + " register";
    let remedy = match chosen {
        // Khronos's loader takes only a folder there.
        Some(_) => {
            let folder = format!(r#""$HOME"/.local/{VENDORS}"#);
            format!("{register} --folder {folder} && export OCL_ICD_VENDORS={folder}/")
        }
        None if environment.is_system() => format!("sudo {register} --system"),
        None => register,
    };
    Problem(fault, remedy)
}

/// What an `.icd` file in the folder `vendors` gives as our library, without the one newline that loaders drop.
fn named_in(vendors: &Path) -> Option<String> {
    let files = fs::read_dir(vendors).ok()?.flatten().map(|entry| entry.path());
    let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "icd"));
    let text = files.filter_map(|file| fs::read_to_string(file).ok()).find(|text| text.contains(LIBRARY))?;
    Some(text.strip_suffix('\n').unwrap_or(&text).into())
}

fn compiler() -> Finding {
    let Some(worker) = worker_path() else {
        let fault = "cruller-compiler is missing, so only binaries and cached programs can be built";
        return match env::var_os("CRULLER_COMPILER") {
            Some(path) => {
                Problem(format!("{fault} (CRULLER_COMPILER is {})", path.display()), "unset CRULLER_COMPILER".into())
            }
            None => Problem(fault.into(), format!("{INSTALL}, or install the package cruller-compiler")),
        };
    };
    match std::process::Command::new(worker).env_clear().envs(worker_environment()).arg("--version").output() {
        Ok(output) if output.status.success() => Fine(format!("the compiler is {}", worker.display())),
        outcome => {
            let why =
                outcome.map_or_else(|why| why.to_string(), |output| String::from_utf8_lossy(&output.stderr).into());
            Problem(format!("the compiler does not start: {}", why.trim()), "sudo apt install libgcc-s1 zlib1g".into())
        }
    }
}

fn cache_folder() -> Finding {
    let Some(folder) = cache::folder() else {
        return Note("the cache is off, so every build runs the compiler".into(), None);
    };
    let probe = folder.join(format!("probe-{}", std::process::id()));
    let written =
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| fs::write(&probe, "x"));
    let _ = fs::remove_file(probe);
    match written {
        Ok(()) => Fine(format!("the cache in {} is writable", folder.display())),
        Err(why) => Problem(
            format!("the cache in {} cannot be written, so builds are slow: {why}", folder.display()),
            "export CRULLER_CACHE_DIR=/a/folder/of/your/own".into(),
        ),
    }
}

fn devices(wanted: &str) -> Vec<Finding> {
    let is_wanted = |kind: &str| wanted.split(',').any(|word| word.trim() == kind);
    let present = Device::all().into_iter().map(|device| {
        let (kind, name) = (device.kind(), device.text(CL_DEVICE_NAME));
        if !is_wanted(kind) {
            let command = format!("export CRULLER_DEVICES={wanted},{kind}");
            return Note(format!("{kind}: {name} is there, but is offered only on request"), Some(command));
        }
        match worker_path().map(|_| try_kernel(device)) {
            None => Note(format!("{kind}: {name} is offered, but cannot be tried without the compiler"), None),
            Some(Ok(())) => Fine(format!("{kind}: {name} builds and runs a kernel")),
            Some(Err(why)) => {
                Problem(format!("{kind}: {name}: {}", why.message), "CRULLER_LOG=1 cruller doctor".into())
            }
        }
    });
    let hidden = cruller::hidden_devices().iter().map(|reason| {
        let kind = reason.split(':').next().unwrap_or_default();
        let remedy = (kind == "gen" && a_render_node_is_forbidden())
            .then(|| "sudo usermod -aG render $USER   # then log in again".to_owned());
        if is_wanted(kind) {
            Problem(reason.clone(), remedy.unwrap_or("export CRULLER_DEVICES=cpu".into()))
        } else {
            Note(reason.clone(), remedy)
        }
    });
    present.chain(hidden).collect()
}

/// From version 4.6 on, darktable has a setting for each platform that it knows, and one for the rest.
fn darktable() -> Option<Finding> {
    let folder = path_variable("XDG_CONFIG_HOME").or_else(|| Some(path_variable("HOME")?.join(".config")))?;
    let file = folder.join("darktable/darktablerc");
    let settings = fs::read_to_string(&file).ok()?;
    let has = |wanted: &str| settings.lines().any(|line| line.eq_ignore_ascii_case(wanted));
    (has("clplatform_other=false") && !has("clplatform_cruller=true")).then(|| {
        let command = format!("sed -i 's/^clplatform_other=.*/clplatform_other=TRUE/' {}", quoted(&file));
        Note("darktable ignores platforms that it does not know; close it, and turn them on".into(), Some(command))
    })
}

fn a_render_node_is_forbidden() -> bool {
    let nodes = fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let mut nodes = nodes.filter(|node| node.file_name().to_string_lossy().starts_with("renderD"));
    let open = |node: fs::DirEntry| fs::File::options().read(true).write(true).open(node.path());
    nodes.any(|node| open(node).is_err_and(|why| why.kind() == ErrorKind::PermissionDenied))
}

fn try_kernel(device: Device) -> Result<()> {
    // `__TIME__` keeps the cache from answering for a broken compiler.
    const SOURCE: &str = "kernel void probe(global uchar *out) { out[get_global_id(0)] += sizeof __TIME__; }";

    let session = Session::open(device)?;
    let kernel = session.build(SOURCE, "")?.kernel("probe")?;
    let mut bytes = [1, 2, 3, 4];
    let buffer = Value::Memory(session.buffer(&bytes)?);
    kernel.set(0, &buffer)?;
    session.launch(&kernel, Range { global: &[bytes.len()], ..Range::default() })?;
    if let Value::Memory(buffer) = &buffer {
        session.read(buffer, &mut bytes)?;
    }
    if bytes == [10, 11, 12, 13] { Ok(()) } else { Err("a kernel gives wrong results".into()) }
}
