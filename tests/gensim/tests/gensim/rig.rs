//! Assembles a kernel, and dispatches it with the least state that the hardware needs.
//!
//! A kernel gets its lane numbers as dwords in r1 and r2. When it is done, r10 and r11 are stored to the buffer.

use std::process::Command;

use gensim::{Config, Machine, Region, Stats, Violation};

pub const HEAP: u64 = 0x1_0000;
pub const BATCH: u64 = 0x8_0000;
/// One page, which is binding table entry 0. At first each dword holds 1000 plus its index.
pub const BUFFER: u64 = 0x10_0000;
/// Binding table entry 1.
pub const IMAGE: u64 = 0x20_0000;
const SCRATCH: u64 = 0x40_0000;

/// Offsets in the heap.
const SAMPLER: u32 = 0x40;
const BORDER_COLOR: u32 = 0x80;
const BINDING_TABLE: u32 = 0x100;
const SURFACES: [u32; 2] = [0x140, 0x180];
const CONSTANTS: u32 = 0x400;
const KERNEL: u32 = 0x1000;

pub const BATCH_END: u32 = 0x0500_0000;
pub const STALL: [u32; 6] = [0x7a00_0004, 1 << 20, 0, 0, 0, 0];
pub const MEDIA_STATE_FLUSH: [u32; 2] = [0x7004_0000, 0];
pub const GENERATIONS: [&str; 4] = ["bdw", "skl", "icl", "tgl"];

const EPILOGUE: &str = "
    shl (16|M0) r8.0<1>:ud r1.0<8;8,1>:ud 2:uw
    send (16|M0) null r8 0xC 0x08025E00
    (W) mov (8|M0) r127.0<1>:ud r0.0<8;8,1>:ud
    (W) send (8|M0) null r127 0x27 0x02000010 {EOT}";

pub struct Rig {
    pub config: Config,
    pub code: Vec<u8>,
    pub threads: u32,
    pub groups: u32,
    pub channels: u32,
    pub has_barrier: bool,
    pub buffer: Vec<u32>,
    pub image: Vec<u32>,
    pub image_state: [u32; 10],
    pub sampler_state: [u32; 4],
    machine: Option<Machine>,
}

/// Rewrites `send (16|M0) dst src SFID DESCRIPTOR` and `wait` in the syntax of Gen12.
fn for_gen12(line: &str) -> String {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    if let Some(at) = words.iter().position(|&word| word == "send") {
        words[at] = match words[at + 4] {
            "0x2" => "send.smpl",
            "0x3" => "send.gtwy",
            "0x27" => "send.ts",
            "0x9" => "send.dcro",
            "0xA" => "send.dc0",
            _ => "send.dc1",
        };
        words[at + 4] = "null 0x0";
    }
    if words.contains(&"wait") { "(W) sync.bar null".into() } else { words.join(" ") }
}

pub fn assemble(generation: u8, source: &str, options: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("kernel.asm"), folder.path().join("kernel.bin"));
    let (platform, source) = match generation {
        // Ivy Bridge has Haswell's layout, and iga64 does not know it.
        7 => ("7p5".into(), source.into()),
        12 => ("12p1".into(), source.lines().map(for_gen12).collect::<Vec<_>>().join("\n")),
        _ => (generation.to_string(), source.into()),
    };
    std::fs::write(&input, format!("{source}\n")).unwrap();
    let mut assembler = Command::new("iga64");
    assembler.args(["-a", &format!("-p={platform}")]).args(options).arg(&input).arg("-o").arg(&output);
    let done = assembler.output().expect("iga64, from the Debian package libigc-tools, is needed");
    assert!(done.status.success(), "Gen{generation}: {}", String::from_utf8_lossy(&done.stderr));
    std::fs::read(output).unwrap()
}

fn bytes_of(dwords: &[u32]) -> Vec<u8> {
    dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect()
}

fn dwords_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

impl Rig {
    /// Instructions are compacted where they can be, and dependencies are filled in.
    pub fn new(device: &str, body: &str) -> Self {
        Self::with_options(device, &format!("{body}{EPILOGUE}"), &["-Xautocompact", "-Xauto-deps"])
    }

    /// Nothing is compacted.
    pub fn uncompacted(device: &str, body: &str) -> Self {
        Self::with_options(device, &format!("{body}{EPILOGUE}"), &["-Xauto-deps"])
    }

    /// The source is the whole kernel.
    pub fn with_options(device: &str, source: &str, options: &[&str]) -> Self {
        let config = Config { count_traffic: true, ..Config::new(device.parse().unwrap()) };
        // Before Haswell, untyped writes go to data port 0.
        let store = if device == "ivb" { "0xA 0x08035E00" } else { "0xC 0x08025E00" };
        Rig {
            code: assemble(config.model.generation, &source.replace("0xC 0x08025E00", store), options),
            config,
            threads: 1,
            groups: 1,
            channels: 0xffff,
            has_barrier: false,
            buffer: (1000..2024).collect(),
            image: vec![0; 4096],
            image_state: [7 << 29, 0, 0, 0, 0, 0, 0, 0, 0, 0],
            sampler_state: [0; 4],
            machine: None,
        }
    }

    fn is_gen7(&self) -> bool {
        self.config.model.generation == 7
    }

    fn heap(&self) -> Vec<u8> {
        let mut heap = vec![0; KERNEL as usize];
        let mut put = |offset: u32, dwords: &[u32]| {
            heap[offset as usize..][..4 * dwords.len()].copy_from_slice(&bytes_of(dwords))
        };
        let four_kib_local = if self.config.model.generation <= 8 { 1 } else { 3 };
        let group = self.threads | four_kib_local << 16 | u32::from(self.has_barrier) << 21;
        let descriptor = [KERNEL, 0, 0, SAMPLER, BINDING_TABLE, 2 << 16, group, 0];
        put(0, &if self.is_gen7() { [KERNEL, 0, SAMPLER, BINDING_TABLE, 2 << 16, group, 0, 0] } else { descriptor });
        put(SAMPLER, &self.sampler_state);
        put(SAMPLER + 8, &[BORDER_COLOR]);
        put(BORDER_COLOR, &[0.25f32.to_bits(); 4]);
        put(BINDING_TABLE, &SURFACES);
        let gen7_address = if self.is_gen7() { BUFFER as u32 } else { 0 };
        put(SURFACES[0], &[4 << 29 | 0x1ff << 18, gen7_address, 31 << 16 | 127, 0, 0, 0, 0, 0, BUFFER as u32, 0]);
        put(SURFACES[1], &self.image_state);
        put(CONSTANTS, &(0..16 * self.threads).collect::<Vec<_>>());
        heap.extend(&self.code);
        heap
    }

    /// The commands that a walker needs before it, by name.
    pub fn state(&self) -> Vec<(&'static str, Vec<u32>)> {
        let (heap, all) = (HEAP as u32 | 1, 0xffff_f001);
        let loads = [
            ("constants", vec![0x7001_0002, 0, 64 * self.threads, CONSTANTS]),
            ("descriptor", vec![0x7002_0002, 0, 32, 0]),
        ];
        if self.is_gen7() {
            let state = [
                ("select", vec![0x6904_0002]),
                ("cache", vec![0x1100_0001, 0xb020, 0x0100_00a1]),
                ("bases", vec![0x6101_0008, 1, heap, heap, 1, heap, 1, all, 1, 1]),
                ("front end", vec![0x7000_0006, SCRATCH as u32, 100 << 16 | 0xc4, 0, 64, 0, 0, 0]),
            ];
            return state.into_iter().chain(loads).collect();
        }
        let mut bases = vec![0, 1, 0, 0, heap, 0, heap, 0, heap, 0, heap, 0, all, all, all, all];
        bases.resize([16, 19, 0, 22, 22][usize::from(self.config.model.generation) - 8], 0);
        bases[0] = 0x6101_0000 | (bases.len() as u32 - 2);
        let state = [
            ("select", vec![0x6904_0302]),
            ("cache", vec![0x1100_0001, 0x7034, 0x6000_0121]),
            ("bases", bases),
            ("front end", vec![0x7000_0007, SCRATCH as u32, 0, 100 << 16 | 1 << 8, 0, 64, 0, 0, 0]),
        ];
        state.into_iter().chain(loads).collect()
    }

    pub fn setup(&self) -> Vec<u32> {
        self.state().into_iter().flat_map(|(_, command)| command).collect()
    }

    pub fn walker(&self) -> Vec<u32> {
        let threads = 1 << 30 | (self.threads - 1);
        if self.is_gen7() {
            return vec![0x7105_0009, 0, threads, 0, self.groups, 0, 1, 0, 1, self.channels, u32::MAX];
        }
        vec![0x7105_000d, 0, 0, 0, threads, 0, 0, self.groups, 0, 0, 1, 0, 1, self.channels, u32::MAX]
    }

    /// Runs the commands as one batch, on the same context as earlier ones.
    pub fn submit(&mut self, commands: &[&[u32]]) -> Result<Vec<Stats>, Violation> {
        let mut memory = [
            (HEAP, self.heap()),
            (BATCH, bytes_of(&[&commands.concat()[..], &[BATCH_END]].concat())),
            (BUFFER, bytes_of(&self.buffer)),
            (IMAGE, bytes_of(&self.image)),
            (SCRATCH, vec![0; 768 * 1024]),
        ];
        let mut regions = memory.each_mut().map(|(address, bytes)| Region { address: *address, bytes });
        let outcome = self.machine.get_or_insert_with(|| Machine::new(self.config.clone())).run(&mut regions, BATCH);
        (self.buffer, self.image) = (dwords_of(&memory[2].1), dwords_of(&memory[3].1));
        outcome
    }

    pub fn dispatch(&mut self) -> Result<Stats, Violation> {
        Ok(self.submit(&[&self.setup(), &self.walker()])?.remove(0))
    }

    /// Dispatches the kernel, and returns the first thread's results.
    pub fn results(&mut self) -> [u32; 16] {
        self.dispatch().unwrap_or_else(|violation| panic!("{}: {violation}", self.config.model.name));
        self.buffer[..16].try_into().unwrap()
    }
}

/// Checks each lane's result on each device, with and without compaction.
#[track_caller]
pub fn expect_lanes(devices: &[&str], body: &str, expected: impl Fn(u32) -> u32) {
    let expected: [u32; 16] = std::array::from_fn(|lane| expected(lane as u32));
    for device in devices {
        assert_eq!(Rig::new(device, body).results(), expected, "on {device}:\n{body}");
        assert_eq!(Rig::uncompacted(device, body).results(), expected, "on {device}, not compacted:\n{body}");
    }
}
