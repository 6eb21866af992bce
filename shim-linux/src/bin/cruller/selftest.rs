//! `cruller selftest`: kernels of rising difficulty on each Gen GPU, and a report that its owner can send in.

use std::time::{Duration, Instant};

use clap::Args;
use opencl_sys::*;

use crate::{
    cl::{self, Device, Kernel, Range, Session, Value},
    failure::Result,
    print,
};

const ITEMS: u32 = 1024;
const GROUP: u32 = 64;

/// Every step's code is the body of this kernel. `in[i]`, and pixel `i` of an image, are [`input`]`(i)`.
const PROLOGUE: &str = "
    constant uint primes[4] = {2, 3, 5, 7};
    constant uint *constant some_primes[2] = {primes + 3, primes + 1};
    kernel void probe(global uint *out, global const uint *in, local uint *shared IMAGE) {
        uint i = get_global_id(0), me = get_local_id(0);";

fn input(index: u32) -> u32 {
    index.wrapping_mul(2_654_435_761) >> 8
}

struct Step {
    name: &'static str,
    /// An extension without which it is skipped.
    needs: Option<&'static str>,
    code: &'static str,
    /// The width of its image, if it has one. The results of a step that writes it are its pixels.
    image_width: Option<usize>,
    launch: fn(&Session, &Kernel) -> Result<()>,
    expected: fn(u32) -> u32,
}

const fn step(name: &'static str, code: &'static str, expected: fn(u32) -> u32) -> Step {
    let launch = |session: &Session, kernel: &Kernel| launch(session, kernel, ITEMS as usize);
    Step { name, needs: None, code, image_width: None, launch, expected }
}

fn launch(session: &Session, kernel: &Kernel, items: usize) -> Result<()> {
    session.launch(kernel, Range { global: &[items], local: &[GROUP as usize], offset: &[] })
}

const CHAIN_LENGTH: u32 = 20;

fn launch_chain(session: &Session, kernel: &Kernel) -> Result<()> {
    let range = || Range { global: &[ITEMS as usize], local: &[GROUP as usize], offset: &[] };
    (1..CHAIN_LENGTH).try_for_each(|_| session.enqueue(kernel, range()))?;
    session.launch(kernel, range())
}

/// Repeats a launch over more and more work-items, until it lasts longer than Linux waits for a GPU to yield.
fn launch_until_long(session: &Session, kernel: &Kernel) -> Result<()> {
    const LONG: Duration = Duration::from_secs(1);
    let mut items = ITEMS as usize;
    loop {
        let start = Instant::now();
        launch(session, kernel, items)?;
        let shortfall = LONG.div_duration_f64(start.elapsed());
        if shortfall < 1.0 {
            return Ok(());
        }
        items = ((items as f64 * (1.2 * shortfall).min(16.0)) as usize).next_multiple_of(ITEMS as usize);
    }
}

fn collatz_steps(start: u32) -> u32 {
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as u32 - 1
}

/// Each step adds one mechanism of the hardware to those before it.
const STEPS: &[Step] = &[
    step("threads start and end", "", |_| 0),
    step("store", "out[i] = 7;", |_| 7),
    step("work-item ids", "out[i] = me + 1000 * get_group_id(0);", |i| i % GROUP + 1000 * (i / GROUP)),
    step("load", "out[i] = in[i ^ 5] + 1;", |i| input(i ^ 5) + 1),
    step("program constants", "out[i] = primes[in[i] % 4];", |i| [2, 3, 5, 7][input(i) as usize % 4]),
    step("byte access", "((global uchar *)out)[4 * i + 1] = ((global const uchar *)in)[4 * i + 2];", |i| {
        input(i) >> 16 << 8
    }),
    step("integer division", "out[i] = in[i] / (me + 1);", |i| input(i) / (i % GROUP + 1)),
    step("floating point", "out[i] = rint(sqrt((float)(i * i)) * 2.0f);", |i| 2 * i),
    step("half precision", "out[i] = (half)me * (half)4;", |i| 4 * (i % GROUP)),
    step("64-bit integers", "out[i] = (ulong)in[i] * 0x123456789ul >> 29;", |i| {
        ((u64::from(input(i)) * 0x1_2345_6789) >> 29) as u32
    }),
    Step {
        needs: Some("cl_khr_fp64"),
        ..step("double precision", "out[i] = (in[i] + 1e15) / 4 - 25e13;", |i| input(i) / 4)
    },
    step(
        "divergent loops",
        "uint n = i + 1, count = 0; for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2; out[i] = count;",
        |i| collatz_steps(i + 1),
    ),
    step(
        "local memory and barriers",
        "shared[me] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = shared[63 - me];",
        |i| input(i ^ 63),
    ),
    step("global atomics", "atomic_add(&out[i % 2], 3);", |i| if i < 2 { 3 * ITEMS / 2 } else { 0 }),
    step(
        "local atomics",
        "shared[me] = 0; barrier(CLK_LOCAL_MEM_FENCE); atomic_add(shared, me); barrier(CLK_LOCAL_MEM_FENCE); out[i] = *shared;",
        |_| (0..GROUP).sum(),
    ),
    step(
        "scratch space",
        "uint own[128]; for (uint k = 0; k < 128; k++) own[k] = i + k * k; out[i] = own[in[i] % 128];",
        |i| i + (input(i) % 128).pow(2),
    ),
    step(
        "private bytes",
        "uchar own[200]; for (uint k = 0; k < 200; k++) own[k] = i + k * k; out[i] = own[in[i] % 200];",
        |i| (i + (input(i) % 200).pow(2)) % 256,
    ),
    step(
        "large private arrays",
        "volatile uint own[16384]; own[in[i] % 16384] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = own[in[i] % 16384];",
        |i| i,
    ),
    step("pointers by address", "global const uint *p = me % 2 ? in : out; out[i] = p[i] + 1;", |i| {
        i % 2 * input(i) + 1
    }),
    step("pointers among constants", "out[i] = *some_primes[i % 2];", |i| [7, 3][i as usize % 2]),
    step("sub-groups", "out[i] = sub_group_shuffle_xor(in[i], 3);", |i| input(i ^ 3)),
    // An image this narrow stays linear.
    Step {
        image_width: Some(8),
        ..step(
            "image reads",
            "out[i] = read_imageui(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(i % 8 - 1, i / 8)).x;",
            |i| if i % 8 == 0 { 0 } else { input(i - 1) },
        )
    },
    Step {
        image_width: Some(8),
        ..step("image writes", "write_imageui(image, (int2)(i % 8, i / 8), 3 * i);", |i| 3 * i)
    },
    Step {
        image_width: Some(64),
        ..step("tiled image reads", "out[i] = read_imageui(image, (int2)(i % 64, i / 64)).x;", input)
    },
    Step {
        image_width: Some(64),
        ..step("tiled image writes", "write_imageui(image, (int2)(i % 64, i / 64), 3 * i);", |i| 3 * i)
    },
    Step {
        launch: launch_chain,
        ..step("launches that share a batch", "out[i] += in[i];", |i| CHAIN_LENGTH * input(i))
    },
    Step {
        launch: launch_until_long,
        ..step(
            "a launch of over a second",
            "uint x = in[i % 1024]; for (uint k = 0; k < 1000; k++) x = x * x + k; out[i % 1024] = x;",
            |i| (0..1000).fold(input(i), |x, k| x.wrapping_mul(x).wrapping_add(k)),
        )
    },
];

#[derive(Args)]
pub struct Selftest {
    /// Go on after a step fails, though that may hang the GPU again
    #[arg(long)]
    keep_going: bool,
}

fn bytes_of(numbers: impl Iterator<Item = u32>) -> Vec<u8> {
    numbers.flat_map(u32::to_le_bytes).collect()
}

impl Step {
    fn run(&self, session: &Session) -> Result<()> {
        let writes_image = self.code.contains("write_image");
        let image_size = self.image_width.map(|width| [width, ITEMS as usize / width, 1]);
        let parameter = if writes_image { ", write_only image2d_t image" } else { ", read_only image2d_t image" };
        let source = format!("{}\n{}\n}}", PROLOGUE.replace("IMAGE", image_size.map_or("", |_| parameter)), self.code);
        let program =
            session.build(&format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"), "-cl-std=CL3.0")?;
        let kernel = program.kernel("probe")?;
        let (inputs, mut results) = (bytes_of((0..ITEMS).map(input)), bytes_of((0..ITEMS).map(|_| 0)));
        let mut values = vec![
            Value::Memory(session.buffer(&results)?),
            Value::Memory(session.buffer(&inputs)?),
            Value::Local(4 * GROUP as usize),
        ];
        if let Some(size) = image_size {
            let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
            values.push(Value::Memory(session.image(CL_MEM_OBJECT_IMAGE2D, format, size, &inputs)?));
        }
        values.iter().enumerate().try_for_each(|(index, value)| kernel.set(index, value))?;
        (self.launch)(session, &kernel)?;
        match (&values[..], image_size.filter(|_| writes_image)) {
            ([.., Value::Memory(image)], Some(size)) => session.read_image(image, size, &mut results)?,
            ([Value::Memory(out), ..], _) => session.read(out, &mut results)?,
            _ => {}
        }
        let found =
            (0..).zip(results.as_chunks().0).map(|(i, &word)| (i, u32::from_le_bytes(word), (self.expected)(i)));
        match &Vec::from_iter(found.filter(|(_, found, expected)| found != expected))[..] {
            [] => Ok(()),
            wrong @ [(i, found, expected), ..] => {
                Err(format!("{} of {ITEMS} results are wrong; item {i} has {found:#x} for {expected:#x}", wrong.len())
                    .into())
            }
        }
    }
}

impl Selftest {
    pub fn run(self) -> Result<()> {
        // SAFETY: the driver has not been used yet.
        unsafe {
            cl::configure("CRULLER_DEVICES", "gen");
            cl::configure("CRULLER_LOG", "1");
        }
        let linux = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        print(format!("Cruller {} on Linux {}\n", env!("CARGO_PKG_VERSION"), linux.trim()))?;
        let devices = Device::all();
        if devices.is_empty() {
            return Err("there is no Gen GPU to test".into());
        }
        let failures = devices.into_iter().map(|device| self.test(device)).sum::<Result<usize>>()?;
        if failures == 0 { Ok(()) } else { Err("a step failed; please send us this report".into()) }
    }

    /// Reports on one GPU, and counts the steps that failed.
    fn test(&self, device: Device) -> Result<usize> {
        let units = device.number(CL_DEVICE_MAX_COMPUTE_UNITS);
        print(format!("\n{}, {units} execution units", device.text(CL_DEVICE_NAME)))?;
        if let [.., high, low, revision, minor] = device.bytes(CL_DEVICE_UUID_KHR)[..] {
            print(format!(", PCI id 8086:{high:02x}{low:02x} revision {revision:02x}, renderD{minor}"))?;
        }
        print("\n")?;
        let (session, extensions) = (Session::open(device)?, device.text(CL_DEVICE_EXTENSIONS));
        let (mut passed, mut failed) = (0, 0);
        for step in STEPS {
            // The name comes first, so that it is on the screen if the machine stops.
            print(format!("  {:30}", step.name))?;
            let is_missing = |needed: &&str| !extensions.split(' ').any(|extension| extension == *needed);
            let verdict = match step.needs.filter(is_missing) {
                Some(extension) => format!("skipped: no {extension}"),
                None if failed > 0 && !self.keep_going => "skipped: an earlier step failed".into(),
                None => match step.run(&session) {
                    Ok(()) => {
                        passed += 1;
                        "passed".into()
                    }
                    Err(failure) => {
                        failed += 1;
                        format!("FAILED: {}", failure.message)
                    }
                },
            };
            print(verdict + "\n")?;
        }
        print(format!("{passed} passed, {failed} failed, {} skipped\n", STEPS.len() - passed - failed))?;
        Ok(failed)
    }
}
