//! The program object follows a plain model of the specification's rules through any order of calls.

use std::rc::Rc;

use arbitrary::{Result, Unstructured};
use cruller_core::Compiler;
use cruller_core::compiler::{Output, Request, Response, Target};
use cruller_core::program::{
    Build, BuildOptions, Builder, DeviceCode, Origin, Pending, Program, Refusal, Stage, Status,
};

use crate::sample;

const DEVICES: usize = 3;

/// A compiler that always succeeds, or always fails.
struct Succeeds(bool);

impl Compiler for Succeeds {
    fn run(&self, _: &Request<'_>) -> cruller_core::Result<Response> {
        let output = Output { ir: b"IR".to_vec(), code: Some(DeviceCode::default()), ..Output::default() };
        Ok(Response { output: self.0.then_some(output), ..Response::default() })
    }
}

/// What the model knows of one device.
#[derive(Clone)]
struct Expected {
    /// How the last finished build went, and that build.
    status: Status,
    build: Option<Rc<Build>>,
    is_busy: bool,
}

impl Expected {
    fn can_run(&self) -> bool {
        !self.is_busy && self.build.as_ref().is_some_and(|build| build.executable().is_some())
    }
}

struct Model {
    program: Program<Rc<Build>>,
    devices: Vec<Expected>,
    kernels: usize,
    running: Vec<(Pending<Rc<Build>>, Stage, Vec<usize>)>,
}

/// Makes the calls that `input` describes on a program from source.
pub fn program_state(input: &[u8]) {
    let origin = Origin::Source(b"source".to_vec());
    let program = Program::new(origin, vec![None; DEVICES]).expect("memory");
    let devices = vec![Expected { status: Status::None, build: None, is_busy: false }; DEVICES];
    let (mut model, mut input) =
        (Model { program, devices, kernels: 0, running: Vec::new() }, Unstructured::new(input));
    while !input.is_empty() && model.step(&mut input).is_ok() {
        for (device, expected) in model.devices.iter().enumerate() {
            let slot = model.program.slot(device).expect("a device of the program");
            assert_eq!(slot.status, if expected.is_busy { Status::InProgress } else { expected.status });
            assert_eq!(slot.build.as_ref().map(Rc::as_ptr), expected.build.as_ref().map(Rc::as_ptr));
        }
    }
}

impl Model {
    fn step(&mut self, input: &mut Unstructured) -> Result<()> {
        match input.int_in_range(0..=5)? {
            0 | 1 => self.begin(input)?,
            2 | 3 if !self.running.is_empty() => self.finish(input)?,
            4 => self.attach(),
            _ if self.kernels > 0 => {
                self.program.detach_kernel();
                self.kernels -= 1;
            }
            _ => assert_eq!(self.program.specialize(0, &[0]), Err(Refusal::WrongOrigin)),
        }
        Ok(())
    }

    fn begin(&mut self, input: &mut Unstructured) -> Result<()> {
        let stage = *input.choose(&[Stage::Build, Stage::Build, Stage::Compile, Stage::Link])?;
        let mut devices =
            (0..input.int_in_range(1..=3)?).map(|_| input.int_in_range(0..=DEVICES)).collect::<Result<Vec<_>>>()?;
        let reasons = [
            (Refusal::NoSuchDevice, devices.contains(&DEVICES)),
            (Refusal::WrongOrigin, stage == Stage::Link),
            (Refusal::Busy, devices.iter().any(|&device| self.devices.get(device).is_some_and(|it| it.is_busy))),
            (Refusal::KernelsAttached, self.kernels > 0),
        ];
        match self.program.begin(stage, &devices) {
            Err(refusal) => assert!(reasons.contains(&(refusal, true)), "refused without cause: {refusal}"),
            Ok(pending) => {
                assert!(reasons.iter().all(|(_, applies)| !applies), "not refused: {reasons:?}");
                devices.sort_unstable();
                devices.dedup();
                devices.iter().for_each(|&device| self.devices[device].is_busy = true);
                self.running.push((pending, stage, devices));
            }
        }
        Ok(())
    }

    /// Ends one running build, in which each device succeeds, fails or is never reached.
    fn finish(&mut self, input: &mut Unstructured) -> Result<()> {
        let (mut pending, stage, devices) = self.running.swap_remove(input.choose_index(self.running.len())?);
        let (machine, options) = (sample::machines()[0], BuildOptions::default());
        let languages = vec![options.language];
        let target = Target { machine, languages, extensions: Vec::new(), features: Vec::new(), macros: Vec::new() };
        for device in devices {
            self.devices[device].is_busy = false;
            let Some(succeeds) = *input.choose(&[Some(true), Some(true), Some(false), None])? else { continue };
            let builder = Builder { compiler: &Succeeds(succeeds), target: &target, working_directory: &[] };
            let material = self.program.material(&pending, device, &[]).expect("source to build");
            let make = if stage == Stage::Build { Builder::build } else { Builder::compile };
            let build = Rc::new(make(&builder, material, &options));
            assert_eq!(build.executable().is_some(), succeeds && stage == Stage::Build);
            pending.set(device, build.clone());
            let status = if succeeds { Status::Success } else { Status::Error };
            self.devices[device] = Expected { status, build: Some(build), is_busy: false };
        }
        self.program.finish(pending);
        Ok(())
    }

    fn attach(&mut self) {
        let expected: Vec<_> = self.devices.iter().map(Expected::can_run).collect();
        let attached = self.program.attach_kernel().map(|builds| builds.iter().map(Option::is_some).collect());
        self.kernels += usize::from(attached.is_ok());
        assert_eq!(attached, if expected.contains(&true) { Ok(expected) } else { Err(Refusal::NoExecutable) });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn random_orders_of_calls() {
        crate::sample::for_random_inputs(200, super::program_state);
    }
}
