//! The builder, the container and the loader, behind a stand-in compiler.

use std::{cell::RefCell, ops::Range};

use cruller_core::compiler::{Cpu, Language, Machine, Output, Request, Response, Target, digest, wire};
use cruller_core::program::{
    AddressSpace, Argument, ArgumentBlock, ArgumentKind, Build, BuildOptions, Builder, DeviceCode, Failure, Flag,
    KernelCode, KernelSignature, LanguageVersion, Material, Qualifiers, Relocation, RelocationKind, Segment, Stage,
    Value,
};
use cruller_core::{Allocator, Compiler, Error, Result, format, load};

fn output() -> Output {
    let argument = |kind, offset, size| Argument {
        kind,
        offset,
        size,
        name: format!("at_{offset}"),
        type_name: "float*".into(),
        qualifiers: Qualifiers { is_restrict: true, ..Qualifiers::default() },
    };
    let local = ArgumentKind::Pointer(AddressSpace::Local);
    let arguments = vec![argument(ArgumentKind::Value, 0, 2), argument(local, 8, 8), argument(local, 16, 8)];
    let slot = |segment, offset, kind, target, addend| Relocation { segment, offset, kind, target, addend };
    let code = DeviceCode {
        code: vec![0xcc; 12],
        constants: vec![1, 2, 3],
        variables: vec![9],
        zeroed_size: 15,
        relocations: vec![
            slot(Segment::Code, 0, RelocationKind::Relative32, Segment::Constants, -4),
            slot(Segment::Code, 4, RelocationKind::AbsoluteLow32, Segment::Variables, 1),
            slot(Segment::Code, 8, RelocationKind::AbsoluteHigh32, Segment::Variables, 1),
            slot(Segment::Variables, 8, RelocationKind::Absolute64, Segment::Constants, 2),
        ],
        kernels: vec![KernelCode { name: "k".into(), entry: 4, lanes: 8, local_size: 6, ..KernelCode::default() }],
        debug_object: Vec::new(),
    };
    let kernel = KernelSignature {
        name: "k".into(),
        arguments,
        required_group_size: Some([4, 2, 1]),
        required_sub_group_count: Some(2),
        size_limits: vec![(0, 64)],
        ..Default::default()
    };
    Output { ir: b"the IR".to_vec(), kernels: vec![kernel], code: Some(code), listing: String::new() }
}

/// Answers every request with [`output`], over the wire, and notes the options and the first language of each.
#[derive(Default)]
struct StandIn(RefCell<Vec<(BuildOptions, Language)>>);

impl Compiler for StandIn {
    fn run(&self, request: &Request<'_>) -> Result<Response> {
        let message = wire::encode_request(request)?;
        let request = wire::decode_request(&message)?;
        self.0.borrow_mut().push((request.options.into_owned(), request.inputs[0].language));
        wire::decode_response(&wire::encode_response(&Response { output: Some(output()), ..Response::default() })?)
    }
}

fn machine(model: &str) -> Machine {
    Machine::Cpu(Cpu::named(model).unwrap())
}

impl StandIn {
    fn with(&self, model: &str, options: &str, job: impl FnOnce(Builder<'_>, &BuildOptions) -> Build) -> Build {
        let languages = vec![LanguageVersion::default()];
        let target =
            Target { machine: machine(model), languages, extensions: vec![], features: vec![], macros: vec![] };
        let options = BuildOptions::parse(options.as_bytes(), Stage::Link).unwrap();
        job(Builder { compiler: self, target: &target, working_directory: &[] }, &options)
    }

    fn executable(&self, model: &str, options: &str) -> Vec<u8> {
        self.with(model, options, |builder, options| builder.build(Material::Source(b"text", &[]), options))
            .result
            .unwrap()
            .bytes
    }

    fn object(&self, options: &str) -> Vec<u8> {
        let compile = |builder: Builder<'_>, options: &_| builder.compile(Material::Source(b"text", &[]), options);
        self.with("haswell", options, compile).result.unwrap().bytes
    }

    fn link(&self, inputs: &[&[u8]], options: &str) -> (Vec<u8>, BuildOptions) {
        let build = self.with("haswell", options, |builder, options| builder.link(inputs, options));
        (build.result.unwrap().bytes, self.0.borrow_mut().pop().unwrap().0)
    }

    /// The language that `file` is rebuilt from on `model`, if it has to be.
    fn rebuilt_from(&self, file: &[u8], model: &str) -> Option<Language> {
        self.0.take();
        let build = self.with(model, "", |builder, options| builder.build(Material::Binary(file), options));
        assert!(build.executable().is_some(), "{}", build.log);
        self.0.take().pop().map(|request| request.1)
    }
}

#[test]
fn a_container_gives_back_what_was_built() {
    let file = StandIn::default().executable("haswell", "-D A=1 -fbin-source");
    let contents = format::read(&file).unwrap();
    assert_eq!((contents.options, contents.source), (&b"-D A=1 -fbin-source"[..], &b"text"[..]));
    assert_eq!(contents.inputs[0].bytes, output().ir);
    let native = &contents.natives[0];
    assert_eq!((native.machine, &native.kernels), (machine("haswell"), &output().kernels));
    assert_eq!(Some(&native.code), output().code.as_ref());
}

#[test]
fn any_damage_to_a_container_is_noticed_and_padding_is_not_damage() {
    let file = StandIn::default().executable("haswell", "");
    for place in 0..file.len() {
        let mut flipped = file.clone();
        flipped[place] ^= 1 << (place % 8);
        assert!(format::read(&flipped).is_err(), "flipped at {place}");
        assert!(format::read(&file[..place]).is_err(), "cut at {place}");
    }
    assert_eq!(format::read(&[&file[..], &[0; 3]].concat()), format::read(&file));
}

/// `file` with one byte of a section changed, and a checksum to match.
fn with_byte(file: &[u8], section: &str, offset: usize, byte: u8) -> Vec<u8> {
    let sections = format::read(file).unwrap().sections;
    let start = sections.iter().find(|own| own.name == section).unwrap().bytes.as_ptr().addr() - file.as_ptr().addr();
    let mut body = file[..file.len() - 16].to_vec();
    body[start + offset] = byte;
    [&body[..], &digest(&body).to_le_bytes()].concat()
}

#[test]
fn a_binary_runs_where_its_code_suits_and_is_otherwise_rebuilt() {
    let compiler = StandIn::default();
    let file = compiler.executable("haswell", "");
    assert_eq!(compiler.rebuilt_from(&file, "znver4"), None);
    assert_eq!(compiler.rebuilt_from(&file, "nehalem"), Some(Language::Ir));
    let other_convention = with_byte(&file, ".cruller.device", 0, 99);
    assert_eq!(compiler.rebuilt_from(&other_convention, "haswell"), Some(Language::Ir));
    assert_eq!(compiler.rebuilt_from(&compiler.executable("haswell", "-fno-bin-exe"), "haswell"), Some(Language::Ir));
    let source_only = compiler.executable("haswell", "-fno-bin-llvmir -fbin-source");
    assert_eq!(compiler.rebuilt_from(&source_only, "nehalem"), Some(Language::OpenClC));
}

#[test]
fn a_useless_binary_is_refused_with_the_cause() {
    let file = StandIn::default().executable("haswell", "-fno-bin-llvmir");
    let cases = [
        (file.clone(), "nehalem", "it has code for cpu (haswell); it was saved with -fno-bin-llvmir"),
        (with_byte(&file, ".cruller.device", 0, 99), "haswell", "calling convention"),
        (with_byte(&file, ".cruller.header", 8, 2), "haswell", "later release"),
    ];
    for (file, model, cause) in cases {
        let build = Build::adopt(&file, &machine(model));
        assert_eq!(build.result.err(), Some(Failure::Binary));
        assert!(build.log.contains(cause), "{}", build.log);
    }
}

#[test]
fn a_link_relaxes_only_what_every_input_allows() {
    let compiler = StandIn::default();
    let (strict, relaxed) = (compiler.object("-g"), compiler.object("-cl-fast-relaxed-math"));
    let is_relaxed = |inputs: &[&[u8]], options| compiler.link(inputs, options).1.has(Flag::FiniteMathOnly);
    assert!(is_relaxed(&[&relaxed, &relaxed], ""));
    assert!(!is_relaxed(&[&relaxed, &strict], ""));
    assert!(is_relaxed(&[&relaxed, &strict], "-cl-finite-math-only"));

    let (closed, _) = compiler.link(&[&strict], "-create-library");
    let (open, _) = compiler.link(&[&strict], "-create-library -enable-link-options");
    assert!(!is_relaxed(&[&closed], "-cl-finite-math-only"));
    assert!(is_relaxed(&[&open], "-cl-finite-math-only"));
    assert!(compiler.link(&[&relaxed, &closed], "").1.has(Flag::Debug));
}

/// Pages of 16 bytes at a fixed address, with a record of what was sealed.
struct Small;

impl Allocator for Small {
    type Memory = (Vec<u8>, Vec<(Segment, Range<usize>)>);

    fn page_size(&self) -> usize {
        16
    }

    fn allocate(&self, size: usize) -> Result<Self::Memory> {
        Ok((vec![0; size], Vec::new()))
    }

    fn address(&self, _: &Self::Memory) -> u64 {
        0x7_0000_1000
    }

    fn bytes<'m>(&self, memory: &'m mut Self::Memory) -> &'m mut [u8] {
        &mut memory.0
    }

    fn seal(&self, memory: &mut Self::Memory, segment: Segment, pages: Range<usize>) -> Result<()> {
        memory.1.push((segment, pages));
        Ok(())
    }
}

#[test]
fn loading_places_relocates_and_seals() {
    let mut code = output().code.unwrap();
    let loaded = load::load(&code, &Small).unwrap();
    let expected = [
        [12, 0, 0, 0, 0x21, 0x10, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0],
        [1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [9, 0, 0, 0, 0, 0, 0, 0, 0x12, 0x10, 0, 0, 7, 0, 0, 0],
    ];
    assert_eq!(loaded.memory().0, expected.as_flattened());
    assert_eq!(loaded.memory().1, [(Segment::Code, 0..16), (Segment::Constants, 16..32), (Segment::Variables, 32..48)]);
    assert_eq!(loaded.entry(&code.kernels[0]), 0x7_0000_1004);

    code.relocations[2].offset = 9;
    assert!(matches!(load::load(&code, &Small), Err(Error::Malformed(_))));
}

#[test]
fn local_arguments_follow_the_kernels_own_variables_aligned() {
    let Output { kernels, code, .. } = output();
    let pack =
        |values: &[Value<'_>]| ArgumentBlock::pack(&kernels[0], &code.as_ref().unwrap().kernels[0], values.to_vec());
    let block = pack(&[Value::Bytes(&[7, 8]), Value::Local(4), Value::Local(1000)]).unwrap();
    assert_eq!(block.bytes(), [0x0807_u64, 8, 128].map(u64::to_le_bytes).as_flattened());
    assert_eq!((block.local_memory_size(), block.bytes().as_ptr().addr() % 128), (1128, 0));

    assert!(pack(&[Value::Bytes(&[7]), Value::Local(4), Value::Local(4)]).is_err());
    assert!(pack(&[Value::Bytes(&[7, 8]), Value::Address(0), Value::Local(4)]).is_err());
    assert!(pack(&[Value::Bytes(&[7, 8]), Value::Local(4)]).is_err());
}
