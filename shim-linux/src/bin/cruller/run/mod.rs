//! `cruller run`.

mod argument;
mod array;
mod file;
mod npy;
mod picture;
mod scalar;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use argument::{Bound, Given};
use clap::Args;
use cruller::tool::WorkingDirectory;
use cruller_core::{
    compiler::{Machine, Target},
    program::{Binary, Build, BuildOptions, Executable, KernelSignature, Material, Stage},
};
use opencl_sys::CL_DEVICE_NAME;

use crate::{
    cl::{self, Device, Range, Session},
    compile::{Options, build_file, refuse_overwriting},
    failure::{Failure, Result},
};

const ARGUMENTS: &str = "\
Give one ARGUMENT for each of the kernel's:
  2.5  1,2,3,4  float:2.5   a scalar or vector; name the type if the program does not
  x.npy  x.png              a buffer or image that is read from a file
  out:y.npy  out:y.png      one that starts as zeros and is saved; it has one element for each work-item
  out:y.npy:100x3:float     the same with a shape (in elements, as numpy orders it), and perhaps a type
  inout:y.npy:result.npy    one that is read from the first file and saved to the second
  local:1024                local memory, in bytes
  sampler:linear,repeat     a sampler: nearest or linear; edge, clamp, repeat, mirror or none; normalized

Example:
  cruller run saxpy.cl inout:y.npy:result.npy x.npy 2.5";

#[derive(Args)]
#[command(after_help = ARGUMENTS, allow_negative_numbers = true)]
pub struct Run {
    /// OpenCL C, SPIR-V or a binary
    file: PathBuf,
    /// The kernel's arguments
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// The kernel, if the program has several
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// The kind of device [default: the first of CRULLER_DEVICES]
    #[arg(short, long, value_parser = ["cpu", "gen", "nvidia"])]
    device: Option<String>,
    /// The global size [default: the shape of the first file that has one]
    #[arg(short, long, value_delimiter = ',', value_name = "X,Y,Z")]
    global: Vec<usize>,
    /// The size of a work-group [default: the driver's choice]
    #[arg(short, long, value_delimiter = ',', value_name = "X,Y,Z")]
    local: Vec<usize>,
    /// The global offset
    #[arg(long, value_delimiter = ',', value_name = "X,Y,Z")]
    offset: Vec<usize>,
    /// Launch this many times for the timing; the files hold the results of the first
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    repeat: u32,
    #[command(flatten)]
    options: Options,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let device = self.device()?;
        let session = Session::open(device)?;
        let start = Instant::now();
        let target = cruller::tool::target_of_first_device().ok_or("there is no device")?;
        let binary = build_file(&self.file, target, Stage::Build, &self.options)?;
        let signature = self.signature(binary.executable.as_ref().ok_or("the build gave no executable")?)?;
        let kernel = session.load(&binary.bytes)?.kernel(&signature.name)?;
        let build_time = start.elapsed();

        let about = |index: usize| move |failure: Failure| failure.about(argument::describe(signature, index));
        let pairs = || self.arguments.iter().zip(&signature.arguments).enumerate();
        let given = pairs().map(|(index, (text, parameter))| Given::parse(text, parameter).map_err(about(index)));
        let given = given.collect::<Result<Vec<_>>>()?;
        let global = self.global_size(&given)?;
        let levels = given.iter().find_map(Given::levels).unwrap_or(scalar::UCHAR);
        let mut bound: Vec<Bound> = Vec::new();
        for (index, given) in given.into_iter().enumerate() {
            given.output().map_or(Ok(()), |output| refuse_overwriting(output, std::slice::from_ref(&self.file)))?;
            bound.push(given.bind(&session, &global, levels).map_err(about(index))?);
            kernel.set(index, &bound[index].value).map_err(about(index))?;
        }
        if self.global.is_empty() && global.iter().skip(1).any(|&size| size > 1) {
            refuse_repetition(&global, &binary, signature, target)?;
        }

        let required = signature.required_group_size.filter(|_| self.local.is_empty());
        let required: Option<Vec<_>> =
            required.map(|size| size.iter().take(global.len()).map(|&size| size as usize).collect());
        let range = Range { global: &global, local: required.as_ref().unwrap_or(&self.local), offset: &self.offset };
        let launch = || {
            let start = Instant::now();
            session.launch(&kernel, range).map(|()| start.elapsed())
        };
        let mut times = vec![launch()?];
        bound.iter_mut().try_for_each(|argument| argument.save(&session, levels))?;
        for _ in 1..self.repeat {
            times.push(launch()?);
        }
        // Standard output is the kernel's own.
        eprintln!(
            "{} over {} on {}: built in {build_time:.1?}, {}",
            signature.name,
            spelled(&global),
            device.text(CL_DEVICE_NAME),
            timing(times)
        );
        Ok(())
    }

    fn device(&self) -> Result<Device> {
        // SAFETY: the driver has not been used yet.
        unsafe {
            // The log has the reason behind each error code, and for each hidden device.
            cl::configure("CRULLER_LOG", "1");
            if let Some(kind) = &self.device {
                cl::configure("CRULLER_DEVICES", kind);
            }
        }
        Device::all().first().copied().ok_or("there is no such device; `cruller doctor` says what to do".into())
    }

    fn signature<'a>(&self, executable: &'a Executable) -> Result<&'a KernelSignature> {
        let kernels: Vec<_> = executable.signatures().iter().filter(|kernel| !kernel.is_block).collect();
        let mut chosen = kernels.iter().filter(|kernel| self.kernel.as_ref().is_none_or(|name| *name == kernel.name));
        let (Some(kernel), None) = (chosen.next(), chosen.next()) else {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
            return Err(match names[..] {
                [] => "the program has no kernel".into(),
                _ => Failure::usage(format!("choose a kernel with --kernel: {}", names.join(", "))),
            });
        };
        if kernel.arguments.len() != self.arguments.len() {
            let list = (0..kernel.arguments.len()).map(|index| format!("\n  {}", argument::describe(kernel, index)));
            let counts =
                format!("{} takes {} arguments, not {}", kernel.name, kernel.arguments.len(), self.arguments.len());
            return Err(Failure::usage(counts + &list.collect::<String>()));
        }
        Ok(kernel)
    }

    fn global_size(&self, given: &[Given]) -> Result<Vec<usize>> {
        let inferred = || given.iter().find_map(Given::range);
        let global = if self.global.is_empty() { inferred() } else { Some(self.global.clone()) };
        global.filter(|range| range.len() <= 3).ok_or(Failure::usage("give a range of 1 to 3 dimensions with --global"))
    }
}

fn spelled(range: &[usize]) -> String {
    range.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

/// Refuses a range that was taken from a file if it has a dimension along which all work-items would do the same.
fn refuse_repetition(global: &[usize], binary: &Binary, kernel: &KernelSignature, target: &Target) -> Result<()> {
    // Only code for a CPU says which dimensions it uses.
    let on_cpu = cruller::tool::target_named("cpu").filter(|_| !matches!(target.machine, Machine::Cpu(_))).map(|cpu| {
        let options = BuildOptions::default();
        WorkingDirectory::current().build(&cpu, &options, |cpu| cpu.build(Material::Binary(&binary.bytes), &options))
    });
    let executable = on_cpu.as_ref().map_or(binary.executable.as_ref(), Build::executable);
    let code = executable.and_then(|all| all.code().kernels.iter().find(|code| code.name == kernel.name));
    let Some(used @ 1..) = code.map(|code| usize::from(code.cpu().dimensions_in_use)) else { return Ok(()) };
    let repeats: usize = global.iter().skip(used).product();
    if repeats == 1 {
        return Ok(());
    }
    let mut folded = global[..used].to_vec();
    folded[used - 1] *= repeats;
    Err(Failure::usage(format!(
        "{} asks for no id in dimension {used}, so the file's range of {} would run each work-item {repeats} times; \
         for one to each element, give --global {}",
        kernel.name,
        spelled(global),
        spelled(&folded)
    )))
}

fn timing(mut times: Vec<Duration>) -> String {
    times.sort();
    match times[..] {
        [only] => format!("ran in {only:.1?}"),
        _ => format!("ran in {:.1?} (median of {}; best {:.1?})", times[times.len() / 2], times.len(), times[0]),
    }
}
