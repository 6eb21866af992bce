//! Running cases on a target, in a child process so that a crash or a hang costs only the case that caused it.
//!
//! The parent writes `N.cl` for each case, and `N.spv` if it is to run from SPIR-V.
//! The child answers with one of `N.outputs`, `N.skipped` and `N.failed`.

use std::fs;
use std::time::Duration;

use super::case::{Case, Kind};
use super::target::Target;
use crate::raw::*;
use crate::{Arg, Cl, Local, Memory, Producer, info};

/// Where a checking device reports races and stray accesses.
pub(super) const COMPLAINTS: &str = "complaints";
const SECONDS_FOR_A_CASE: u32 = 120;

/// The final bytes of a case's buffers and images, in the order of its arguments.
pub type Outputs = Vec<Vec<u8>>;

/// What became of a case.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// It ran.
    Ran(Outputs),
    /// The device does not report this feature.
    Skipped(String),
    /// It did not build or launch, or the process died.
    Failed(String),
}

/// Runs each case on `target`.
pub fn execute(target: &Target, cases: &[&Case]) -> Vec<Outcome> {
    let limit = Duration::from_secs(SECONDS_FOR_A_CASE.into()) * (cases.len() as u32 + 1);
    let sandbox = target.sandbox().env("TARGET", target.to_string());
    let mut sandbox = sandbox.time_limit(limit);
    let lines = if target.has("check") { Producer::WITH_LINES } else { "" };
    for (number, case) in cases.iter().enumerate() {
        sandbox.write(&format!("{number}.cl"), &case.source);
        match target.producer.map(|producer| {
            (producer, producer.translate(&case.source, format!("{} {lines}", case.options).trim_end()))
        }) {
            Some((producer, _)) if case.miscompiled_by.contains(&producer.to_string()) => {
                _ = sandbox.write(&format!("{number}.skipped"), format!("a faithful module from {producer}"))
            }
            Some((_, Ok(module))) => _ = sandbox.write(&format!("{number}.spv"), module),
            Some((producer, Err(_))) => {
                _ = sandbox.write(&format!("{number}.skipped"), format!("a valid module from {producer}"))
            }
            None => {}
        }
    }
    let mut outcomes = Vec::new();
    while outcomes.len() < cases.len() {
        let first = outcomes.len();
        sandbox = sandbox.env("FIRST", first.to_string());
        let child = sandbox.try_run(serve);
        let answer = |number: usize, kind| fs::read(sandbox.folder().join(format!("{number}.{kind}"))).ok();
        let note = |number, kind| answer(number, kind).map(|text| String::from_utf8_lossy(&text).into_owned());
        outcomes.extend((first..cases.len()).map_while(|number| {
            (answer(number, "outputs").map(|bytes| Outcome::Ran(split(cases[number], &bytes))))
                .or_else(|| note(number, "skipped").map(Outcome::Skipped))
                .or_else(|| note(number, "failed").map(|why| Outcome::Failed(format!("{why}\n{}", child.stderr))))
        }));
        let answered_failure = outcomes.len() > first && matches!(outcomes.last(), Some(Outcome::Failed(_)));
        if !child.status.success() && !answered_failure {
            // A child that fails on its way out, as a simulator with a complaint does, fails its last case.
            outcomes.truncate(cases.len() - 1);
            outcomes.push(Outcome::Failed(format!("the process ended with {}\n{}", child.status, child.stderr)));
        }
    }
    outcomes
}

fn split(case: &Case, mut bytes: &[u8]) -> Outputs {
    let outputs = case.arguments.iter().filter(|argument| !matches!(argument.kind, Kind::Value | Kind::Local));
    outputs.map(|output| bytes.split_off(..output.initial.len()).expect("a whole answer").to_vec()).collect()
}

/// The child. It stops at a failure or a report, so that what it has written belongs to that case.
fn serve() {
    let variable = |name| std::env::var(name).expect("the parent sets this");
    let target: Target = variable("TARGET").parse().expect("the parent has read this");
    fs::write(COMPLAINTS, "").expect("a writable folder");
    let cl = Cl::new();
    for number in variable("FIRST").parse::<usize>().expect("a number").. {
        let Ok(source) = fs::read_to_string(format!("{number}.cl")) else { return };
        if fs::exists(format!("{number}.skipped")).is_ok_and(|exists| exists) {
            continue;
        }
        let module = fs::read(format!("{number}.spv")).ok();
        let case = Case::parse(&source).expect("the parent has read this");
        // SAFETY: this only arms a timer, whose signal ends this process.
        unsafe { libc::alarm(SECONDS_FOR_A_CASE) };
        let answer =
            |kind, contents: &[u8]| fs::write(format!("{number}.{kind}"), contents).expect("a writable folder");
        let is_regrouped = target.has("regroup") && !case.other_local.is_empty();
        let local = if is_regrouped { &case.other_local } else { &case.local };
        match case.needs.iter().find(|feature| !supports(&cl, feature)) {
            Some(feature) => answer("skipped", feature.as_bytes()),
            None => {
                let outputs = launch(&cl, &case, module, &target.options, local);
                let log = fs::read_to_string(COMPLAINTS).expect("the file was made");
                match outputs.and_then(|outputs| target.judge_reports(&case, &log).map(|()| outputs)) {
                    Ok(outputs) if log.is_empty() => answer("outputs", &outputs.concat()),
                    Ok(outputs) => return answer("outputs", &outputs.concat()),
                    Err(why) => return answer("failed", why.as_bytes()),
                }
            }
        }
    }
}

/// Whether the device reports an extension, an OpenCL C feature or `images`.
fn supports(cl: &Cl, feature: &str) -> bool {
    if feature == "images" {
        return cl.device_info::<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_TRUE;
    }
    // SAFETY: the device is live.
    let features: Vec<cl_name_version> =
        unsafe { info!(clGetDeviceInfo(cl.device, CL_DEVICE_OPENCL_C_FEATURES)) }.unwrap_or_default();
    let is_wanted = |entry: &cl_name_version| {
        bytemuck::cast_slice(&entry.name).split(|&byte: &u8| byte == 0).next() == Some(feature.as_bytes())
    };
    cl.has_extension(feature) || features.iter().any(is_wanted)
}

fn launch(cl: &Cl, case: &Case, module: Option<Vec<u8>>, options: &str, local: &[usize]) -> Result<Outputs, String> {
    let failed = |step: &'static str| move |code: cl_int| format!("{step} gave {code}");
    let program = module.map_or_else(|| Ok(cl.source(&case.source)), |module| cl.il(&module));
    let program = program.map_err(failed("clCreateProgramWithIL"))?;
    program
        .build(&format!("{}{options}", case.options))
        .map_err(|code| format!("the build gave {code}\n{}", program.log()))?;
    let kernel = program.try_kernel("test").map_err(failed("looking for the kernel `test`"))?;
    let mut objects: Vec<(&Kind, Memory)> = Vec::new();
    for (index, argument) in (0..).zip(&case.arguments) {
        let set = |value: &dyn Arg| kernel.set(index, value).map_err(|code| format!("argument {index} gave {code}"));
        let object = match &argument.kind {
            Kind::Value => set(&argument.initial).map(|()| None)?,
            Kind::Local => set(&Local(argument.initial.len())).map(|()| None)?,
            Kind::Buffer if argument.is_read_only => Some(cl.buffer_with(CL_MEM_READ_ONLY, &argument.initial)),
            Kind::Buffer => Some(cl.buffer(&argument.initial)),
            Kind::Image { order, data_type, size } => {
                Some(cl.image(*order, *data_type, size, &argument.initial).map_err(failed("creating an image"))?)
            }
        };
        if let Some(object) = object {
            set(&object)?;
            objects.push((&argument.kind, object));
        }
    }
    cl.enqueue(&kernel, &case.offset, &case.global, local).map_err(failed("the launch"))?;
    cl.finish().map_err(failed("clFinish"))?;
    let contents =
        |(kind, object): &(&Kind, Memory)| if **kind == Kind::Buffer { cl.read(object) } else { cl.read_image(object) };
    Ok(objects.iter().map(contents).collect())
}
