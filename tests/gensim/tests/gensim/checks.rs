//! Each strictness check, tripped on purpose.

use std::time::Duration;

use gensim::{Check, Stats, Violation};

use crate::commands::incrementing;
use crate::messages::BARRIER;
use crate::rig::{BUFFER, MEDIA_STATE_FLUSH, Rig, STALL};

#[track_caller]
pub fn expect<T: std::fmt::Debug>(outcome: Result<T, Violation>, check: Check, words: &str) {
    let violation = outcome.expect_err(words);
    assert!(violation.check == check && violation.to_string().contains(words), "wanted `{words}`, got {violation}");
}

/// Runs code after giving the result registers a value.
pub fn run(device: &str, code: &str) -> Result<Stats, Violation> {
    Rig::uncompacted(device, &format!("mov (16|M0) r10.0<1>:ud 0:uw\n{code}")).dispatch()
}

#[test]
fn a_report_names_the_kernel_the_address_and_the_instruction() {
    let code = format!(
        "mov (16|M0) r20.0<1>:ud 0:uw\n mov (8|M0) r20.0<2>:ud {:#x}:ud\n send (8|M0) r10 r20 0xC 0x04146EFF",
        BUFFER + 4096
    );
    let report = run("skl", &code).unwrap_err().to_string();
    for part in [
        "memory violation: read of 0x101000, which is in no object of the batch",
        "the instruction at 0x11030 (kernel+48): send (8|M0) r10.0 r20.0 null sfid=0xc 0x0 0x4146eff",
        "the kernel at 0x11000",
        "GPGPU_WALKER at 0x800a0",
    ] {
        assert!(report.contains(part), "`{part}` is not in {report}");
    }
}

#[test]
fn stray_and_misaligned_accesses() {
    let local = "mov (16|M0) r20.0<1>:ud 4096:uw\n mov (16|M0) r22.0<1>:ud 0:uw\n send (16|M0) null r20 0xC 0x08025EFE";
    expect(run("skl", local), Check::Memory, "byte 4096 of local memory");
    expect(run("skl", "send (16|M0) r10 r1 0xC 0x04205E00"), Check::Memory, "needs a multiple of 4");
    expect(run("skl", "(W) send (8|M0) r10 r0 0xA 0x021D0020"), Check::Memory, "1056 bytes of scratch");
    expect(incrementing("skl").submit(&[&[0x1000_0002, 0x7000, 0, 1]]), Check::Memory, "MI_STORE_DATA_IMM");
}

#[test]
fn illegal_regions_and_types() {
    for (device, code, words) in [
        ("skl", "mov (4|M0) r4.0<1>:ud r1.0<8;8,1>:ud", "wider than the execution size"),
        ("skl", "mov (8|M0) r4.0<1>:ud r1.0<4;8,1>:ud", "vertical stride must be"),
        ("skl", "mov (8|M0) r4.0<1>:ud r1.0<1;1,1>:ud", "has width 1"),
        ("skl", "mov (8|M0) r4.0<1>:ud r1.0<0;4,0>:ud", "is a scalar"),
        ("skl", "mov (8|M0) r4.0<1>:ud r1.4<8;8,1>:ud", "crosses a register"),
        ("skl", "mov (16|M0) r4.0<2>:ud r1.0<8;8,1>:ud", "more than two registers"),
        ("skl", "mov (16|M0) r127.0<1>:ud r1.0<8;8,1>:ud", "past r127"),
        ("skl", "mov (8|M0) r4.0<1>:ub r1.0<8;8,1>:ud", "must step by the 4 bytes"),
        ("skl", "mov (8|M0) r4.2<4>:ub r1.0<8;8,1>:ud", "must be aligned to the 4 bytes"),
        ("skl", "mov (8|M0) r4.0<1>:ud 0x76543210:uv", "vector immediate"),
        ("skl", "mov (8|M0) r4.0<1>:hf r1.0<8;8,1>:w", "integer and a half float"),
        ("skl", "mov (4|M0) r4.0<1>:df r1.0<4;4,1>:ub", "do not convert"),
        ("skl", "add (8|M0) r4.0<1>:f r1.0<8;8,1>:f r1.0<8;8,1>:d", "mix integers and floats"),
        ("skl", "and (8|M0) r4.0<1>:d r1.0<8;8,1>:f r1.0<8;8,1>:f", "takes integers"),
        ("skl", "mul (8|M0) r4.0<1>:d r1.0<8;8,1>:w r1.0<8;8,1>:d", "the dword must be src0"),
        ("skl", "math.iqot (16|M0) r4.0<1>:d r1.0<8;8,1>:d r1.0<8;8,1>:d", "at most 8 wide"),
        ("skl", "(W) mov (1|M0) a0.0<1>:uw 4090:uw\n mov (8|M0) r4.0<1>:uw r[a0.0]<8;8,1>:uw", "past r127"),
        ("bdw", "mov (8|M0) r4.2<1>:ud r1.0<8;8,1>:ud", "split evenly"),
        ("bdw", "add (8|M0) r4.0<1>:f r1.0<8;8,1>:f r1.0<8;8,1>:hf", "only mov mixes"),
        ("bxt", "mov (4|M0) r4.0<1>:q r1.0<4;4,1>:d", "same qword"),
        ("icl", "mov (4|M0) r4.0<1>:q r1.0<4;4,1>:d", "no 64-bit types"),
        ("icl", "add (8|M0) r4.0<1>:w r1.0<8;8,1>:w r1.0<8;8,1>:b", "only src0 can be a byte"),
        ("tgl", "mul (8|M0) r4.0<1>:d r1.0<8;8,1>:d r1.0<8;8,1>:d", "no dword by dword multiply"),
    ] {
        expect(run(device, code), Check::Operand, words);
    }
}

#[test]
fn missing_gen12_dependencies() {
    let run = |code: &str| {
        let end = "(W) mov (8|M0) r127.0<1>:ud r0.0<8;8,1>:ud\n (W) send (8|M0) null r127 0x27 0x02000010 {EOT,@1}";
        Rig::with_options("tgl", &format!("{code}\n{end}"), &[]).dispatch()
    };
    let write = "mov (16|M0) r4.0<1>:ud 0:uw";
    let load = format!("{write}\n send (16|M0) r20 r4 0xC 0x04205E00 {{@1,$2}}");
    // Each kernel is right with the annotation, and wrong without it.
    for (code, annotation, words) in [
        (format!("{write}\n mov (8|M0) r8.0<1>:ud 0:uw\n mov (8|M0) r6.0<1>:ud r5.0<8;8,1>:ud"), "{@2}", "reads r5"),
        (format!("{load}\n mov (8|M0) r6.0<1>:ud r21.0<8;8,1>:ud"), "{$2.dst}", "r21 without waiting for $2.dst"),
        (format!("{load}\n mov (8|M0) r20.0<1>:ud 0:uw"), "{$2.dst}", "r20 without waiting for $2.dst"),
        (format!("{load}\n mov (8|M0) r4.0<1>:ud 0:uw"), "{$2.src}", "r4 without waiting for $2.src"),
        (format!("{write}\n math.inv (8|M0) r4.0<1>:f r1.0<8;8,1>:f"), "{@1,$0}", "overwrites r4"),
        ("math.inv (8|M0) r4.0<1>:f r1.0<8;8,1>:f".into(), "{$0}", "must set a token"),
    ] {
        run(&format!("{code} {annotation}")).unwrap();
        expect(run(&code), Check::Dependency, words);
    }
}

#[test]
fn values_that_were_never_written() {
    for (code, words) in [
        ("add (8|M0) r11.0<1>:ud r2.0<8;8,1>:ud r50.0<8;8,1>:ud", "the data, in r11.0"),
        ("send (16|M0) r10 r50 0xC 0x04205E00", "an offset, in r50.0"),
        ("(f1.0) mov (16|M0) r10.0<1>:ud 1:uw", "the data, in r10.0"),
        (
            "cmp (16|M0) (eq)f0.0 null<1>:d r50.0<8;8,1>:d 0:w\n (f0.0) goto (16|M0) ON ON\n ON:\n join (16|M0) ON",
            "predicate",
        ),
        ("mov (8|M0) r10.0<1>:ud r[a0.0]<8;8,1>:ud", "a0.0 was never written"),
        ("send (16|M0) r10 r1 0xA 0x04210100", "the data, in r10.0"),
        // A spill may hold them, and does not launder them.
        (
            "(W) mov (8|M0) r20.0<1>:ud r0.0<8;8,1>:ud
            (W) send (8|M0) null r20 0xA 0x040F0000
            (W) send (8|M0) r11 r20 0xA 0x021D0000",
            "the data, in r11.0",
        ),
    ] {
        expect(run("skl", code), Check::Undefined, words);
    }
    let masked_away = "mov (8|M0) r50.0<2>:uw 7:uw\n shl (8|M0) r10.0<1>:ud r50.0<8;8,1>:ud 16:uw";
    run("skl", masked_away).unwrap();
}

#[test]
fn only_the_padding_of_a_three_element_vector_may_be_stored_unwritten() {
    // Stores a block of which only the first bytes are written.
    let store = |defined_bytes: usize, block_size: u32| {
        let writes: String = (0..defined_bytes).map(|byte| format!("(W) mov (1|M0) r21.{byte}<1>:ub 1:uw\n")).collect();
        let header = "(W) mov (8|M0) r20.0<1>:ud 0:uw";
        run("skl", &format!("{header}\n{writes}(W) send (8|M0) null r20 0xA {:#x}", 0x040a_0000 | block_size << 8))
    };
    const ONE_OWORD: u32 = 0;
    const TWO_OWORDS: u32 = 2;
    for (block_size, length, admitted) in [(ONE_OWORD, 16, &[12, 14, 15][..]), (TWO_OWORDS, 32, &[24, 28, 30, 31])] {
        for defined_bytes in 0..length {
            if admitted.contains(&defined_bytes) {
                store(defined_bytes, block_size).unwrap();
            } else {
                expect(store(defined_bytes, block_size), Check::Undefined, "the data, in r21");
            }
        }
    }
}

#[test]
fn an_allowed_check_stays_quiet() {
    let mut rig = Rig::new("skl", "nop");
    rig.config.allowed.push(Check::Undefined);
    rig.dispatch().unwrap();
    expect(Rig::new("skl", "nop").dispatch(), Check::Undefined, "never written");
}

#[test]
fn barriers_that_cannot_complete() {
    let run = |has_barrier: bool, code: &str| {
        let mut rig = Rig::new("skl", &format!("mov (16|M0) r10.0<1>:ud 0:uw\n{code}"));
        (rig.threads, rig.has_barrier) = (2, has_barrier);
        rig.dispatch()
    };
    let one_skips = format!("(W) cmp (1|M0) (eq)f0.0 null<1>:d r1.0<0;1,0>:d 0:w\n (W&f0.0) jmpi PAST {BARRIER} PAST:");
    expect(run(true, &one_skips), Check::Barrier, "1 of 2 threads came");
    expect(run(false, BARRIER), Check::Barrier, "does not enable the barrier");
    expect(run(true, &BARRIER.replace("and", "or")), Check::Barrier, "names barrier 15");
}

#[test]
fn malformed_messages() {
    expect(run("skl", "send (16|M0) r10 r1 0xC 0x02205E00"), Check::Message, "sends 2 registers and returns 2");
    expect(run("skl", "(W) send (8|M0) null r0 0x27 0x02000010 {EOT}"), Check::Message, "r112 or above");
}

#[test]
fn a_jump_over_waiting_channels() {
    let code = "cmp (16|M0) (lt)f0.0 null<1>:d r1.0<8;8,1>:d 4:w
        (~f0.0) goto (16|M0) MEET MEET
        (W) jmpi PAST
        MEET:
        join (16|M0) PAST
        PAST:";
    expect(run("skl", code), Check::Flow, "channels 0xf wait");
}

#[test]
fn unknown_instructions_messages_and_commands() {
    expect(run("skl", "illegal"), Check::Unknown, "opcode 0x00");
    expect(run("skl", "send (8|M0) null r1 0x6 0x02000000"), Check::Unknown, "shared function 0x6");
    expect(run("bdw", "send (16|M0) null r1 0xC 0x0806C100"), Check::Unknown, "0x1b does not exist on Gen8");
    expect(incrementing("skl").submit(&[&[0x7b00_0005]]), Check::Unknown, "command 0x7b000005");
    expect(incrementing("skl").submit(&[&incrementing("bdw").setup()]), Check::Unknown, "cannot have 16 dwords");
}

#[test]
fn gen12_has_no_compacted_math() {
    const MATH: u8 = 0x38;
    // The function lies where a condition does, and that of `ge` is the square root.
    let mut rig = Rig::new("tgl", "sel (16|M0) (ge)f0.0 r10.0<1>:f r1.0<8;8,1>:f r1.0<8;8,1>:f");
    rig.dispatch().unwrap();
    rig.code[0] = MATH;
    expect(rig.dispatch(), Check::Unknown, "math has no compacted form");
}

#[test]
fn each_state_command_is_needed() {
    for (missing, words) in [
        ("select", "PIPELINE_SELECT has not"),
        ("cache", "L3CNTLREG"),
        ("bases", "no STATE_BASE_ADDRESS"),
        ("front end", "MEDIA_VFE_STATE must come first"),
        ("constants", "MEDIA_CURBE_LOAD gave 0"),
        ("descriptor", "no MEDIA_INTERFACE_DESCRIPTOR_LOAD"),
    ] {
        let mut rig = incrementing("skl");
        let state: Vec<u32> = rig.state().into_iter().filter(|(name, _)| *name != missing).flat_map(|c| c.1).collect();
        expect(rig.submit(&[&state, &rig.walker()]), Check::State, words);
    }
}

#[test]
fn missing_flushes() {
    let rig = incrementing("skl");
    let state = |wanted| rig.state().into_iter().find(|(name, _)| *name == wanted).unwrap().1;
    let write_when_done = vec![STALL[0], 1 << 14, BUFFER as u32, 0, 0, 0];
    // Each command may follow a walker after the flush, and not without it.
    for (command, flush, words) in [
        (state("bases"), &STALL[..], "may still be running"),
        (state("front end"), &STALL, "may still be running"),
        (vec![0x6904_0300], &STALL, "may still be running"),
        (write_when_done, &STALL, "may still be running"),
        (state("descriptor"), &MEDIA_STATE_FLUSH, "MEDIA_STATE_FLUSH must come first"),
        (rig.walker(), &STALL, "which an earlier walker wrote"),
    ] {
        incrementing("skl").submit(&[&rig.setup(), &rig.walker(), flush, &command]).unwrap();
        expect(incrementing("skl").submit(&[&rig.setup(), &rig.walker(), &command]), Check::Flush, words);
    }
}

#[test]
fn stateless_messages_that_gen8_lacks() {
    let offsets = "mov (16|M0) r20.0<1>:ud r0.5<0;1,0>:ud\n mov (8|M0) r22.0<1>:ud 0:uw";
    expect(run("bdw", &format!("{offsets}\n send (16|M0) r10 r20 0xC 0x04205EFF")), Check::Message, "needs a header");
    expect(run("bdw", &format!("{offsets}\n send (8|M0) r10 r21 0xA 0x041900FF")), Check::Message, "no stateless form");
}

/// A whole kernel with errata checked, and the register write that lets Gen9 be preempted.
fn run_with_errata(device: &str, code: &str, end: &str, preemption: u32) -> Result<Vec<Stats>, Violation> {
    let last = "(W) mov (8|M0) r127.0<1>:ud r0.0<8;8,1>:ud\n (W) send (8|M0) null r127 0x27 0x02000010 {EOT}";
    let mut rig = Rig::with_options(device, &format!("{code}\n{last}\n{end}"), &[]);
    (rig.config.allowed, rig.has_barrier) = (vec![Check::Dependency], true);
    rig.submit(&[&rig.setup(), &[0x1100_0001, 0x2580, preemption], &rig.walker()])
}

#[test]
fn errata_and_their_workarounds() {
    const BETWEEN_GROUPS: u32 = 0x6_0002;
    let test = "cmp (16|M0) (lt)f0.0 null<1>:d r1.0<8;8,1>:d 4:w";
    let csel = "(W) csel (4|M0) (eq)f0.0 r0.0<1>:w r0.0<4;1>:w r0.0<4;1>:w r0.0<1>:w";
    let zeros = "mov (16|M0) r20.0<1>:ud 0:uw\n mov (16|M0) r22.0<1>:ud 0:uw";
    let indirect = "(W) mov (1|M0) a0.0<1>:uw 32:uw\n mov (8|M0) r4.0<1>:ud r[a0.0]<8;8,1>:ud";
    let far = format!("{zeros}\n mov (8|M0) r20.0<2>:ud {BUFFER}:ud\n mov (1|M0) r20.1<1>:ud 0x10000:ud");
    // Each kernel is right with the workaround between its two parts, and wrong without it.
    for (device, before, workaround, after, words) in [
        ("bdw", test, "(W) mov (1|M0) null<1>:ud f0.0<0;1,0>:ud", "", "a flag that it wrote"),
        ("skl", "", "(W) mov (1|M0) n0.0<1>:ud 0:ud {Switch}", BARRIER, "n0 must be zeroed"),
        (
            "icl",
            &format!("{zeros}\n send (16|M0) null r20 0xC 0x08025E00"),
            "(W) send (8|M0) r30 r0 0xA 0x0219E000",
            "",
            "no fence",
        ),
        ("tgl", "mov (8|M0) acc0.0<1>:f 1.0:f", "(W) mov (16|M0) acc0.0<1>:f 0.0:f", "", "the accumulator"),
        ("tgl", test, csel, "(f0.0) goto (16|M0) ON ON\n ON:\n join (16|M0) PAST\n PAST:", "csel"),
        ("tgl", &format!("{zeros}\n{test}"), csel, "(f0.0) send (16|M0) r10 r20 0xC 0x04205E00", "csel"),
        ("tgl", indirect, "sync.nop null {@1}", "", "the indirect read"),
        ("tgl", &far, "mov (1|M0) r20.1<1>:ud 0:ud", "send (8|M0) r10 r20 0xC 0x04146EFF", "upper halves"),
    ] {
        run_with_errata(device, &format!("{before}\n{workaround}\n{after}"), "nop", BETWEEN_GROUPS).unwrap();
        expect(run_with_errata(device, &format!("{before}\n{after}"), "nop", BETWEEN_GROUPS), Check::Errata, words);
    }
    expect(run_with_errata("tgl", "", "illegal", BETWEEN_GROUPS), Check::Errata, "a legal instruction");
    expect(run_with_errata("skl", "", "", 0x6_0004), Check::Errata, "cannot be preempted");
}

#[test]
fn the_watchdog_ends_an_endless_loop() {
    let mut rig = Rig::new("skl", "AGAIN:\n nop\n (W) jmpi AGAIN");
    rig.config.watchdog = Duration::from_millis(200);
    expect(rig.dispatch(), Check::Hang, "watchdog");
}
