//! Runs kernel files and generated kernels on any number of targets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Args, Parser};
use cruller_tests::differential::{Difference, Judge, Sample};
use cruller_tests::kernel_file::{Case, Outcome, Target, execute};
use cruller_tests::project_file;

const TARGETS: &str = "A target is a device with any number of modifiers, as in cpu:lanes=4:sse2.
Devices: cpu, gen, nvidia; bdw, skl, kbl, bxt, icl, tgl, adl (simulated); pocl, oclgrind, /path/of/a/driver
Modifiers: lanes=N, threads=N, no-opt, sse2, quick, thorough, regroup, plain, check; from=clang, from=llvm-spirv, from=ocloc (through SPIR-V)";

/// Runs kernel files and generated kernels on any number of targets
#[derive(Parser)]
#[command(after_help = TARGETS)]
enum Command {
    /// Check kernel files against the values that they expect
    #[command(after_help = TARGETS)]
    Files {
        /// Where to run them
        #[arg(long, value_delimiter = ',', default_value = "cpu", value_name = "TARGET")]
        on: Vec<Target>,
        /// Files or folders [default: tests/kernels]
        paths: Vec<PathBuf>,
    },
    /// Compare generated kernels' results with those of a reference
    #[command(after_help = TARGETS)]
    Differential(Differential),
    /// Print the kernel that a seed generates
    Show { seed: u64 },
}

#[derive(Args)]
struct Differential {
    /// Where to run them
    #[arg(long, value_delimiter = ',', default_value = "cpu", value_name = "TARGET")]
    on: Vec<Target>,
    /// Whose results are right; Oclgrind also checks for races and stray accesses
    #[arg(long, default_value = "oclgrind:no-opt:plain", value_name = "TARGET")]
    reference: Target,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels
    #[arg(long, default_value_t = 20)]
    count: u64,
    /// Seconds to spend on cutting down each kernel that differs
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    reduce: u64,
    /// The folder that receives a kernel file for each difference
    #[arg(long, default_value = "target/differences", value_name = "FOLDER")]
    save: PathBuf,
}

fn main() -> ExitCode {
    let failures = match Command::parse() {
        Command::Files { on, paths } if paths.is_empty() => check_files(&on, &[project_file("tests/kernels")]),
        Command::Files { on, paths } => check_files(&on, &paths),
        Command::Differential(test) => test.run(),
        Command::Show { seed } => {
            print!("{}", Sample::generate(seed).text());
            Ok(0)
        }
    };
    match failures {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("kernel-tests: {error}");
            ExitCode::from(2)
        }
    }
}

fn collect(path: &Path, cases: &mut Vec<(PathBuf, Case)>) -> Result<(), String> {
    let at_path = |error: String| format!("{}: {error}", path.display());
    if let Ok(entries) = fs::read_dir(path) {
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "cl"));
        paths.sort();
        return paths.iter().try_for_each(|path| collect(path, cases));
    }
    let case = fs::read_to_string(path).map_err(|error| error.to_string()).and_then(|text| Case::parse(&text));
    let case = case.map_err(at_path)?;
    if !case.has_expectations() {
        return Err(at_path("there is no `expect` line".into()));
    }
    cases.push((path.into(), case));
    Ok(())
}

fn check_files(targets: &[Target], paths: &[PathBuf]) -> Result<usize, String> {
    let mut files = Vec::new();
    paths.iter().try_for_each(|path| collect(path, &mut files))?;
    if files.is_empty() {
        return Err("there is no kernel file".into());
    }
    let mut failures = 0;
    for target in targets {
        let files: Vec<_> = files.iter().filter(|(_, case)| target.takes(case)).collect();
        let cases: Vec<_> = files.iter().map(|(_, case)| case).collect();
        let (start, mut passed, mut failed, mut skipped) = (Instant::now(), 0, 0, 0);
        for ((path, case), outcome) in files.iter().zip(execute(target, &cases)) {
            let verdict = match outcome {
                Outcome::Ran(_) if !target.keeps_results(case) => Ok(()),
                Outcome::Ran(outputs) => case.check(&outputs),
                Outcome::Failed(why) => Err(why),
                Outcome::Skipped(feature) if !target.may_skip(case) => {
                    Err(format!("it needs {feature}, and no `may-skip` line names this target"))
                }
                Outcome::Skipped(feature) => {
                    println!("skipped on {target}: {} needs {feature}", path.display());
                    skipped += 1;
                    continue;
                }
            };
            if let Err(why) = verdict {
                println!("FAILED on {target}: {}\n{}", path.display(), indented(&why));
                failed += 1;
            } else {
                passed += 1;
            }
        }
        println!("{target}: {passed} passed, {failed} failed, {skipped} skipped in {:.1?}", start.elapsed());
        failures += failed;
    }
    Ok(failures)
}

impl Differential {
    /// Kernels for each child process.
    const BATCH: usize = 20;

    fn run(&self) -> Result<usize, String> {
        let (end, mut failures) = (self.seed.saturating_add(self.count), 0);
        for first in (self.seed..end).step_by(Self::BATCH) {
            let seeds: Vec<_> = (first..end).take(Self::BATCH).collect();
            let cases: Vec<_> = seeds.iter().map(|&seed| Sample::generate(seed).case()).collect();
            let cases: Vec<_> = cases.iter().collect();
            let expected = execute(&self.reference, &cases);
            for (seed, outcome) in seeds.iter().zip(&expected) {
                if let Outcome::Failed(why) | Outcome::Skipped(why) = outcome {
                    println!("FAILED on the reference, {}: seed {seed}\n{}", self.reference, indented(why));
                    failures += 1;
                }
            }
            let mut earlier: Vec<(&Target, Vec<Outcome>)> = Vec::new();
            for target in &self.on {
                let found = execute(target, &cases);
                let sibling = earlier.iter().find(|(other, _)| target.must_agree_with(other));
                let sibling = sibling.map(|(other, outcomes)| (Judge::Sibling(other), outcomes));
                let judges = [Some((Judge::Reference(&self.reference), &expected)), sibling];
                for (index, case) in cases.iter().enumerate() {
                    let objection = |&(judge, expected): &(_, &Vec<Outcome>)| {
                        Some((judge, Judge::compare(judge, case, &expected[index], &found[index])?))
                    };
                    if let Some((judge, difference)) = judges.iter().flatten().find_map(objection) {
                        self.report(judge, target, seeds[index], difference)?;
                        failures += 1;
                    }
                }
                earlier.push((target, found));
            }
        }
        println!("{} kernels on {} targets against {}: {failures} failures", self.count, self.on.len(), self.reference);
        Ok(failures)
    }

    fn report(&self, judge: Judge, target: &Target, seed: u64, difference: Difference) -> Result<(), String> {
        let deadline = Instant::now() + Duration::from_secs(self.reduce);
        let difference = Sample::generate(seed).reduce(judge, target, difference, || Instant::now() < deadline);
        let path = self.save.join(format!("seed-{seed}-{}.cl", target.to_string().replace([':', '=', '/'], "-")));
        let saved = fs::create_dir_all(&self.save).and_then(|()| fs::write(&path, difference.file));
        saved.map_err(|error| format!("{}: {error}", path.display()))?;
        let description = indented(&difference.description);
        println!("FAILED on {target}, against {}: {}\n{description}", judge.target(), path.display());
        Ok(())
    }
}

fn indented(text: &str) -> String {
    text.trim().lines().take(20).map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}
