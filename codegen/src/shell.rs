//! The command line of `cruller-compiler`.

mod fit;

use std::borrow::Cow;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, process::ExitCode};

use clap::Parser;
use cruller_core::compiler::{Action, Cpu, Effort, Input, Language, Machine, Request, Target};
use cruller_core::intel::Platform;
use cruller_core::program::{BuildOptions, LanguageVersion, Stage};

use crate::pipeline::{CONTROLS, Controls, outline};
use crate::{Error, Result, cpu, driver, intel, ptx, worker};

/// The driver starts this program as a worker. Given files, it is for debugging the compiler: it builds in this process,
/// with every language feature on, and prints the log and the assembly. To make binaries, use `cruller compile`.
#[derive(Parser)]
#[command(name = "cruller-compiler", version)]
struct Job {
    /// Serve the driver
    #[arg(long, conflicts_with = "files")]
    worker: bool,
    /// The most memory that a worker may take
    #[arg(long, value_name = "BYTES", requires = "worker")]
    memory_limit: Option<u64>,
    /// cpu, a CPU model such as haswell, a Gen platform such as skl, or sm_NN
    #[arg(long, default_value = "cpu", overrides_with = "target")]
    target: String,
    /// Stop after the front end
    #[arg(long)]
    check: bool,
    /// Make the code that clBuildProgram makes for a CPU, not the best
    #[arg(long)]
    quick: bool,
    /// Make a CPU's code for some launches of one kernel. The facts about them:
    ///   group=X,Y,Z, range=X,Y,Z  the local and the global size
    ///   disjoint                  no two buffers overlap
    ///   small                     each buffer is smaller than 2 GiB
    ///   INDEX=N                   an argument's value, its bytes of local memory or its sampler's bits
    ///   INDEX=ORDER,TYPE,BYTES    an image's CL_ channel order and type, and the size of a pixel
    #[arg(long, value_name = "KERNEL[:FACT]...", conflicts_with = "quick", verbatim_doc_comment)]
    fit: Option<String>,
    /// List the target's passes
    #[arg(long)]
    passes: bool,
    #[command(flatten)]
    controls: Controls,
    /// OpenCL C, or by its name: SPIR-V (.spv) or LLVM IR (.ll, .bc, .bc32, .bc64)
    #[arg(required_unless_present_any = ["worker", "passes"])]
    files: Vec<PathBuf>,
    /// As for clBuildProgram
    #[arg(last = true, value_name = "BUILD-OPTIONS")]
    options: Vec<String>,
}

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_subgroups cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote \
    cl_khr_subgroup_rotate cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_extended_bit_ops \
    cl_khr_integer_dot_product cl_khr_kernel_clock cl_ext_float_atomics cl_intel_subgroups cl_intel_subgroups_char \
    cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_required_subgroup_size";
const FEATURES: &str = "3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device \
    atomic_scope_all_devices device_enqueue fp64 generic_address_space images int64 pipes \
    program_scope_global_variables read_write_images subgroups work_group_collective_functions \
    integer_dot_product_input_4x8bit integer_dot_product_input_4x8bit_packed ext_fp32_global_atomic_add \
    ext_fp32_local_atomic_add ext_fp32_global_atomic_min_max ext_fp32_local_atomic_min_max \
    kernel_clock_scope_device kernel_clock_scope_work_group kernel_clock_scope_sub_group";

/// The `main` of `cruller-compiler`.
pub fn main() -> ExitCode {
    let job = Job::parse();
    if job.worker {
        worker::serve(job.memory_limit);
    }
    match worker::on_large_stack(move || job.run()).map(|thread| thread.join()) {
        Ok(Ok(Ok(listing))) => {
            return io::stdout().write_all(listing.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        Ok(Ok(Err(error))) => eprint!("{}", error.for_log()),
        // The panic has printed its message.
        Ok(Err(_)) => {}
        Err(error) => eprintln!("error: cannot start a thread: {error}"),
    }
    ExitCode::FAILURE
}

impl Job {
    /// Prints the log and returns the listing.
    fn run(self) -> Result<String> {
        let read = |name: &PathBuf| fs::read(name).map_err(|why| format!("cannot read {}: {why}", name.display()));
        let contents = self.files.iter().map(|name| Ok(read(name)?)).collect::<Result<Vec<_>>>()?;
        let inputs = self.files.iter().zip(&contents).map(|(name, bytes)| Input { language: language_of(name), bytes });
        let working_directory = env::current_dir().unwrap_or_default();
        let mut request = request(Action::Compile, &self.target, &self.options.join(" "), inputs.collect())?;
        let passes = match request.target.machine {
            Machine::Cpu(_) => outline(cpu::passes()),
            _ if self.fit.is_some() => return Err(Error::new("only code for a CPU can be fitted")),
            Machine::Gen(_) => outline(intel::passes()),
            _ => outline(ptx::passes()),
        };
        if self.passes {
            let kind = |is_optional| if is_optional { "optional" } else { "required" };
            return Ok(passes.iter().map(|&(name, is_optional)| format!("{}  {name}\n", kind(is_optional))).collect());
        }
        let controls = CONTROLS.get_or_init(|| self.controls);
        controls.check(&passes)?;
        request.effort = if self.quick { Effort::Quick } else { Effort::Thorough };
        request.working_directory = working_directory.as_os_str().as_bytes();
        if let [name] = &self.files[..] {
            request.options.to_mut().source_name = name.as_os_str().as_bytes().into();
        }
        if let Some(facts) = &self.fit
            && let Some(output) = driver::compile(&request).output
        {
            request.effort = Effort::Fitted(fit::parse(facts, &output.kernels)?);
        }
        if !self.check {
            request.action = if controls.shown.is_some() { Action::Build } else { Action::BuildAndList };
        }
        let response = driver::compile(&request);
        eprint!("{}", response.log);
        response.output.map(|output| output.listing).ok_or_else(Error::already_logged)
    }
}

fn language_of(name: &Path) -> Language {
    match name.extension().and_then(|extension| extension.to_str()) {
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
        languages: [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)]
            .map(|(major, minor)| LanguageVersion { major, minor })
            .into(),
        extensions: EXTENSIONS.split_whitespace().map(String::from).collect(),
        features: FEATURES.split_whitespace().map(|feature| format!("__opencl_c_{feature}")).collect(),
        macros: ["__OPENCL_VERSION__=310", "__IMAGE_SUPPORT__"].map(String::from).into(),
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
