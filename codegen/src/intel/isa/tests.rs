//! The encoder never marks its own work: Intel's assembler and disassembler, `iga64`, do.

use super::message::{Addressing, Atomic, Request, Sampling};
use super::*;
use crate::intel::expand::send;
use cruller_core::intel::Platform;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

const PLATFORMS: [(&str, &str); 5] = [("hsw", "7p5"), ("bdw", "8"), ("skl", "9"), ("icl", "11"), ("tgl", "12p1")];

fn platform(name: &str) -> &'static Platform {
    Platform::named(name).unwrap()
}

/// Assembles (`-a`) or disassembles (`-d`). Any warning about a region fails.
fn iga(mode: &str, model: &str, input: &[u8]) -> Vec<u8> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let stem = std::env::temp_dir().join(format!(
        "cruller-iga-{}-{}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    ));
    let [from, to] = ["in", "out"].map(|extension| stem.with_extension(extension));
    std::fs::write(&from, input).unwrap();
    let run = Command::new("iga64")
        .args([mode, &format!("-p={model}"), "-o"])
        .args([&to, &from])
        .output()
        .expect("iga64 is installed");
    let complaints = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success() && (mode == "-d" || complaints.is_empty()), "iga64 {mode} -p={model}: {complaints}");
    let output = std::fs::read(&to).unwrap();
    [from, to].iter().for_each(|path| std::fs::remove_file(path).unwrap());
    output
}

/// What `iga64` reads in some code, less what depends on compaction: the option, and the numbers of labels.
fn reading(model: &str, code: &[u8]) -> Vec<String> {
    let text = String::from_utf8(iga("-d", model, code))
        .unwrap()
        .replace("{Compacted}", "")
        .replace("Compacted,", "")
        .replace(",Compacted", "");
    let labels: Vec<_> = text.lines().filter_map(|line| line.strip_suffix(':')).collect();
    let word = |word: &str| {
        labels.iter().position(|&label| label == word).map_or(word.to_owned(), |index| format!("label{index}"))
    };
    let line = |line: &str| line.split("//").next().unwrap().split_whitespace().map(word).collect::<Vec<_>>().join(" ");
    text.lines().filter(|line| !line.ends_with(':')).map(line).filter(|line| line != "illegal").collect()
}

fn assert_means(model: &str, code: &[u8], text: &str) {
    let (ours, theirs) = (reading(model, code), reading(model, &iga("-a", model, text.as_bytes())));
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "on Gen{model}"));
    assert_eq!(ours.len(), theirs.len());
}

fn register(number: u32, ty: Type, stride: u8) -> Operand {
    Operand::strided(File::General, number * GRF, ty, stride)
}

fn rows(number: u32, ty: Type, [vertical, width, horizontal]: [u8; 3]) -> Operand {
    Operand { region: Region { vertical, width, horizontal }, ..register(number, ty, 0) }
}

fn packed(number: u32, ty: Type) -> Operand {
    let width = (GRF / ty.size()).min(8) as u8;
    rows(number, ty, [width, width, 1])
}

fn arithmetic_forms() -> Vec<Instruction> {
    use Type::*;
    let mut forms = Vec::new();
    for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.jump_count(Generation::Gen8) == 0 && !opcode.is_send()) {
        use Opcode::*;
        let types: &[Type] = match opcode {
            Illegal | Nop | Sync | Wait | Math | Madm | Movi | Lrp | Csel | Bfe | Bfi2 => &[],
            Mov | Add | Sel | Cmp | Mad => &[U32, I32, U16, I16, F16, F32, F64, I64],
            Frc | Rndu | Rndd | Rnde | Rndz | Mul | Cmpn | Mac => &[F32],
            _ => &[U32],
        };
        for &ty in types.iter().filter(|ty| opcode != Mad || ty.is_float()) {
            let scalar = Operand::scalar(File::General, 128 * GRF - ty.size(), ty);
            let modified = Operand { is_absolute: !opcode.is_logic(), is_negated: true, ..packed(64, ty) };
            let immediates = [5, 0xfff, 0x1000, 0x3f80_0000, u32::MAX]
                .map(|bits| Operand::immediate(if ty.size() == 2 && bits > 0xffff { bits >> 16 } else { bits }, ty));
            for last in [packed(33, ty), scalar, modified].into_iter().chain(immediates) {
                for (lanes, first_lane) in [(8, 0), (8, 24), (16, 0), (16, 16)] {
                    let mut form = Instruction {
                        first_lane,
                        ..Instruction::new(opcode, lanes, register(10, ty, 1), &[packed(20, ty); 3])
                    };
                    form.sources[form.source_count() - 1] = last;
                    form.condition = matches!(opcode, Sel | Cmp | Cmpn).then_some(Condition::Less);
                    forms.push(form);
                }
            }
        }
    }
    let conversions = [
        (I32, 1, rows(3, U8, [32, 8, 4])),
        (F16, 2, packed(3, F32)),
        (F32, 2, packed(3, F64)),
        (F32, 1, rows(3, F16, [16, 8, 2])),
    ];
    forms.extend(
        conversions.map(|(ty, stride, source)| Instruction::new(Opcode::Mov, 8, register(1, ty, stride), &[source])),
    );
    forms.push(Instruction::new(Opcode::F32To16, 16, register(2, I16, 2), &[packed(4, F32)]));
    forms.push(Instruction::new(Opcode::F16To32, 16, register(2, F32, 1), &[rows(4, I16, [16, 8, 2])]));
    // Compaction has an entry for each place of a scalar.
    let scalars = (0..GRF).step_by(4).map(|byte| Operand::scalar(File::General, byte, F32));
    forms
        .extend(scalars.map(|scalar| Instruction::new(Opcode::Add, 8, register(2, F32, 1), &[scalar, packed(4, F32)])));
    let gathered = Operand::at(Place::Indirect { word: 0, offset: 0 }, U32, Region::GATHER);
    forms.extend([8, 16].map(|lanes| Instruction::new(Opcode::Mov, lanes, register(2, U32, 1), &[gathered])));
    forms.push(Instruction::new(Opcode::Mov, 8, register(2, U16, 1), &[Operand::immediate(0x7654_3210, U4x8)]));
    forms.push(Instruction::new(Opcode::Mov, 1, Flag(2).operand(U32), &[Flag(0).operand(U32)]).unmasked());
    for &function in &[
        Math::Reciprocal,
        Math::Log2,
        Math::Exp2,
        Math::Sqrt,
        Math::Rsqrt,
        Math::Sin,
        Math::Cos,
        Math::Divide,
        Math::Quotient,
    ] {
        let ty = if function == Math::Quotient { I32 } else { F32 };
        forms.push(Instruction {
            detail: Detail::Math(function),
            ..Instruction::new(Opcode::Math, 8, register(2, ty, 1), &[packed(4, ty), packed(6, ty)])
        });
    }
    forms
}

fn control_forms(platform: &Platform) -> Vec<Instruction> {
    let add = Instruction::new(Opcode::Add, 16, register(2, Type::F32, 1), &[packed(4, Type::F32); 2]);
    let mut forms = vec![add.unmasked(), Instruction { saturates: true, ..add }];
    for flag in (0..4).map(Flag) {
        forms.extend(Condition::ALL.iter().map(|&condition| add.testing(flag, condition)));
        forms.extend(
            Lanes::ALL.iter().map(|&lanes| add.predicated(flag, Predicate { lanes, is_inverted: flag.0 == 1 })),
        );
    }
    let requests = [
        Request::dwords(Addressing::Surface(3), false, 2, 16),
        Request::bytes(Addressing::Flat, true, 2, 8),
        Request::atomic(Addressing::Surface(254), Atomic::CompareExchange, true, 16),
        Request::sampler(Sampling::Load, 7, 15, 16),
        Request::scratch(true, 4, 4095),
        Request::block(5, false, 128),
        Request::image_block(6, true),
    ];
    let payloads = [(register(100, Type::U32, 1), 2), (register(50, Type::U32, 1), 8)];
    for request in requests {
        forms.push(send(request, 16, Some((register(8, Type::U32, 1), 4)), &payloads[..1], &platform.features));
        forms.extend(platform.features.split_send.then(|| send(request, 8, None, &payloads, &platform.features)));
    }
    if platform.features.software_scoreboard {
        let message = forms[forms.len() - 1];
        let with =
            |instruction, distance, token| Instruction { dependency: Dependency { distance, token }, ..instruction };
        forms.extend([
            with(add, 7, None),
            with(add, 2, Some(Token::AwaitResult(9))),
            with(add, 0, Some(Token::AwaitSources(15))),
        ]);
        forms.extend([with(message, 0, Some(Token::Take(3))), with(message, 5, Some(Token::Take(12)))]);
    }
    forms
}

#[test]
fn every_valid_form_is_encoded_as_iga_encodes_it_and_decodes_again() {
    for (name, model) in PLATFORMS {
        let (platform, generation) = (platform(name), platform(name).generation);
        let forms: Vec<_> = [arithmetic_forms(), control_forms(platform)]
            .concat()
            .into_iter()
            .filter(|form| validate(form, platform).is_ok())
            .collect();
        let (mut code, mut text, mut compacted) = (Vec::new(), String::new(), 0);
        for instruction in &forms {
            let (encoded, start) = (encode(instruction, generation).unwrap(), code.len());
            compacted += usize::from(matches!(encoded, Encoded::Compacted(_)));
            encoded.append_to(&mut code);
            let line = |instruction| Syntax { instruction, generation, offset: 0 }.to_string();
            let decoded = decode::decode(&code[start..], generation).unwrap();
            assert_eq!(line(&decoded), line(instruction));
            text += &(line(instruction) + "\n");
        }
        assert!(forms.len() > 900 && compacted > 40, "{name}: {} forms, {compacted} compacted", forms.len());
        assert_means(model, &code, &text);
    }
}

#[test]
fn whole_kernels_read_the_same_to_iga_and_to_our_disassembler() {
    let source = "
        kernel void k(global real *a, global long *b, local int *c, read_only image2d_t in, write_only image2d_t out, int n) {
            int i = get_global_id(0), table[9] = {1};
            for (int j = 0; j < b[i]; j++) {
                if (a[j] > 2) break;
                if (n == j) table[j] = atomic_inc(c); else a[i] = fma(sqrt(a[j]), a[0], 1) / a[i];
            }
            barrier(CLK_GLOBAL_MEM_FENCE);
            b[i] = b[n] / table[sub_group_broadcast(i, n)];
            write_imagef(out, (int2)(i, n), read_imagef(in, (int2)(n, i)));
        }";
    for (name, model) in PLATFORMS {
        let options = format!("-cl-std=CL3.0 -Dreal={}", if platform(name).features.fp64 { "double" } else { "float" });
        let response = crate::compile(&crate::testing::request(name, source, &options));
        let code = response.output.and_then(|output| output.code).unwrap_or_else(|| panic!("{}", response.log)).code;
        assert_means(model, &code, &disassemble(&code, platform(name).generation));
    }
}

#[test]
fn the_validator_refuses_what_an_assembler_lets_through() {
    use Type::*;
    let binary = |opcode, lanes, destination, left, right| Instruction::new(opcode, lanes, destination, &[left, right]);
    let mov = |lanes, destination, source| Instruction::new(Opcode::Mov, lanes, destination, &[source]);
    let dwords = |opcode, lanes| binary(opcode, lanes, register(2, I32, 1), packed(4, I32), packed(6, I32));
    let end = |number, length| {
        send(Request::end_of_thread(), 8, None, &[(register(number, U32, 1), length)], &platform("skl").features)
    };
    let cases = [
        ("skl", mov(16, register(2, U32, 2), packed(8, U32)), "at most two registers"),
        ("skl", mov(16, register(127, U32, 1), packed(8, U32)), "within the register file"),
        ("skl", mov(8, register(2, U8, 1), packed(8, U32)), "narrow destination"),
        ("skl", mov(8, register(2, U32, 1), rows(8, U32, [1, 1, 1])), "width 1"),
        ("skl", binary(Opcode::Add, 8, register(2, F32, 1), packed(4, F32), packed(6, I32)), "mix integers and floats"),
        ("skl", Instruction { detail: Detail::Math(Math::Quotient), ..dwords(Opcode::Math, 16) }, "eight lanes"),
        ("skl", end(10, 1), "r112"),
        ("skl", end(127, 0), "must have a payload"),
        ("hsw", mov(16, register(2, U32, 1), rows(8, U8, [16, 16, 1])), "sources of two"),
        ("hsw", mov(8, register(2, F32, 1), rows(8, F16, [16, 8, 2])), "no type for halves"),
        ("ivb", Instruction { first_lane: 8, ..dwords(Opcode::Mach, 8) }, "first lanes"),
        ("ivb", Instruction::new(Opcode::Mad, 16, register(2, F32, 1), &[packed(4, F32); 3]), "eight lanes"),
        ("tgl", dwords(Opcode::Mul, 8), "two dwords"),
        ("icl", mov(8, register(2, F64, 1), packed(8, F32)), "no doubles"),
        ("bxt", mov(8, register(2, F64, 1), packed(8, F32)), "laid out as its destination"),
    ];
    for (name, instruction, rule) in cases {
        assert!(
            validate(&instruction, platform(name)).is_err_and(|broken| broken.contains(rule)),
            "{rule}: {instruction:?}"
        );
    }
}
