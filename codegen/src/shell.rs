//! The command line of `cruller-compiler`.

mod fit;

use std::borrow::Cow;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::{env, fs, process::ExitCode};

use cruller_core::compiler::{Action, Cpu, Effort, Input, Language, Machine, Request, Target};
use cruller_core::intel::Platform;
use cruller_core::program::{BuildOptions, LanguageVersion, Stage};

use crate::pipeline::{CONTROLS, Controls, outline};
use crate::{Error, Result, cpu, driver, intel, ptx, worker};

const USAGE: &str = "\
Usage: cruller-compiler --worker [--memory-limit BYTES]
       cruller-compiler [OPTIONS] FILE... [-- BUILD-OPTIONS]

The driver starts this program as a worker. The second form is for debugging the compiler: it builds in this process,
with every language feature on, and prints the log and the assembly. To make binaries, use `cruller compile`.

  --target NAME  cpu (the default), a CPU model such as haswell, a Gen platform such as skl, or sm_NN
  --check        stop after the front end
  --quick        make the code that clBuildProgram makes for a CPU, not the best
  --fit KERNEL[:FACT]...
                 make a CPU's code for the launches of one kernel of which these facts hold:
                   group=X,Y,Z, range=X,Y,Z  the local and the global size
                   disjoint                  no two buffers overlap
                   INDEX=N                   an argument's value, its bytes of local memory or its sampler's bits
                   INDEX=ORDER,TYPE,BYTES    an image's CL_ channel order and type, and the size of a pixel
  --passes       list the target's passes; it needs no FILE
  --skip PASS    leave out an optional pass
  --show PASS    print the IR after a pass, in place of the assembly
  --verify       check the IR after each pass
  --time         print how long each pass takes
  FILE           OpenCL C, or by its name: SPIR-V (.spv) or LLVM IR (.ll, .bc, .bc32, .bc64)
";
const USAGE_ERROR: u8 = 2;

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_subgroups cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote \
    cl_khr_subgroup_rotate cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_extended_bit_ops \
    cl_khr_integer_dot_product cl_ext_float_atomics cl_intel_subgroups cl_intel_subgroups_char \
    cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_required_subgroup_size";
const FEATURES: &str = "3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device \
    atomic_scope_all_devices device_enqueue fp64 generic_address_space images int64 pipes \
    program_scope_global_variables read_write_images subgroups work_group_collective_functions \
    integer_dot_product_input_4x8bit integer_dot_product_input_4x8bit_packed ext_fp32_global_atomic_add \
    ext_fp32_local_atomic_add ext_fp32_global_atomic_min_max ext_fp32_local_atomic_min_max";

/// The `main` of `cruller-compiler`.
pub fn main() -> ExitCode {
    let arguments: Vec<String> = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--worker"] => worker::serve(None),
        ["--worker", "--memory-limit", bytes] if bytes.parse::<u64>().is_ok() => worker::serve(bytes.parse().ok()),
        ["--help" | "-h"] => return print(USAGE),
        ["--version"] => return print(concat!("cruller-compiler ", env!("CARGO_PKG_VERSION"), "\n")),
        _ => {}
    }
    let Some(job) = Job::parse(&arguments) else {
        eprint!("{USAGE}");
        return ExitCode::from(USAGE_ERROR);
    };
    match worker::on_large_stack(move || job.run()).map(|thread| thread.join()) {
        Ok(Ok(Ok(listing))) => return print(&listing),
        Ok(Ok(Err(error))) => eprint!("{}", error.for_log()),
        // The panic has printed its message.
        Ok(Err(_)) => {}
        Err(error) => eprintln!("error: cannot start a thread: {error}"),
    }
    ExitCode::FAILURE
}

fn print(text: &str) -> ExitCode {
    io::stdout().write_all(text.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

struct Job {
    action: Action,
    effort: Effort,
    fit: Option<String>,
    lists_passes: bool,
    target: String,
    files: Vec<String>,
    options: String,
}

impl Job {
    fn parse(arguments: &[String]) -> Option<Self> {
        let mut job = Self {
            action: Action::BuildAndList,
            effort: Effort::Thorough,
            fit: None,
            lists_passes: false,
            target: "cpu".into(),
            files: Vec::new(),
            options: String::new(),
        };
        let (mut words, mut controls) = (arguments.iter().cloned(), Controls::default());
        while let Some(word) = words.next() {
            match word.as_str() {
                "--target" => job.target = words.next()?,
                "--check" => job.action = Action::Compile,
                "--quick" => job.effort = Effort::Quick,
                "--fit" => job.fit = Some(words.next()?),
                "--passes" => job.lists_passes = true,
                "--skip" => controls.skipped.push(words.next()?),
                "--show" => (controls.shown, job.action) = (Some(words.next()?), Action::Build),
                "--verify" => controls.verifies = true,
                "--time" => controls.times = true,
                "--" => job.options = words.by_ref().collect::<Vec<_>>().join(" "),
                _ if word.starts_with('-') => return None,
                _ => job.files.push(word),
            }
        }
        CONTROLS.get_or_init(|| controls);
        (job.lists_passes || !job.files.is_empty()).then_some(job)
    }

    /// Prints the log and returns the listing.
    fn run(&self) -> Result<String> {
        let read = |name: &String| fs::read(name).map_err(|why| Error::new(format!("cannot read {name}: {why}")));
        let contents = self.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let inputs = self.files.iter().zip(&contents).map(|(name, bytes)| Input { language: language_of(name), bytes });
        let working_directory = env::current_dir().unwrap_or_default();
        let mut request = request(self.action, &self.target, &self.options, inputs.collect())?;
        let passes = match request.target.machine {
            Machine::Cpu(_) => outline(cpu::passes()),
            _ if self.fit.is_some() => return Err(Error::new("only code for a CPU can be fitted")),
            Machine::Gen(_) => outline(intel::passes()),
            _ => outline(ptx::passes()),
        };
        if self.lists_passes {
            let kind = |is_optional| if is_optional { "optional" } else { "required" };
            return Ok(passes.iter().map(|&(name, is_optional)| format!("{}  {name}\n", kind(is_optional))).collect());
        }
        CONTROLS.get_or_init(Controls::default).check(&passes)?;
        request.effort = self.effort.clone();
        request.working_directory = working_directory.as_os_str().as_bytes();
        if let [name] = &self.files[..] {
            request.options.to_mut().source_name = name.clone().into();
        }
        if let Some(facts) = &self.fit {
            request.action = Action::Compile;
            if let Some(output) = driver::compile(&request).output {
                request.effort = Effort::Fitted(fit::parse(facts, &output.kernels)?);
            }
            request.action = self.action;
        }
        let response = driver::compile(&request);
        eprint!("{}", response.log);
        response.output.map(|output| output.listing).ok_or_else(Error::already_logged)
    }
}

fn language_of(name: &str) -> Language {
    match name.rsplit('.').next() {
        Some("spv" | "spv64") => Language::SpirV,
        Some("ll" | "bc" | "bc32" | "bc64") => Language::Llvm,
        _ => Language::OpenClC,
    }
}

/// A request for the machine called `target`, with every language feature on.
pub fn request<'a>(action: Action, target: &str, options: &str, inputs: Vec<Input<'a>>) -> Result<Request<'a>> {
    let machine = (target == "cpu").then(Cpu::host).or_else(|| Cpu::named(target)).map(Machine::Cpu);
    let machine = machine.or_else(|| Platform::named(target).map(Machine::Gen));
    let machine = machine.or_else(|| Some(Machine::Nvidia { sm: target.strip_prefix("sm_")?.parse().ok()? }));
    let target = Target {
        machine: machine.ok_or_else(|| format!("there is no target called '{target}'"))?,
        languages: [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0)]
            .map(|(major, minor)| LanguageVersion { major, minor })
            .into(),
        extensions: EXTENSIONS.split_whitespace().map(String::from).collect(),
        features: FEATURES.split_whitespace().map(|feature| format!("__opencl_c_{feature}")).collect(),
        macros: ["__OPENCL_VERSION__=300", "__IMAGE_SUPPORT__"].map(String::from).into(),
    };
    Ok(Request {
        action,
        effort: Effort::Thorough,
        target: Cow::Owned(target),
        options: Cow::Owned(BuildOptions::parse(options.as_bytes(), Stage::Build).map_err(|why| why.to_string())?),
        inputs,
        headers: Vec::new(),
        specializations: Vec::new(),
        working_directory: &[],
    })
}
