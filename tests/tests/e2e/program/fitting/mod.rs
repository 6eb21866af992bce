//! Quick code, and the fitted code that takes its place on the CPU.

mod compiler;
mod facts;
mod one_answer;

use cruller_tests::{Arg, Cl, Kernel, Memory, Program, Sandbox};

/// Each version of a kernel has its own copy of the constants, so an address among them tells which one runs.
const PRELUDE: &str = "
    constant int marker[2] = {1, 2};
    #define VERSION ((ulong)marker)
    #define NOTE_VERSION if (get_global_id(0) + get_global_id(1) == 0) *version = VERSION
";

const STRIDED: &str = "kernel void k(global ulong *version, global int *out, int stride) {
    NOTE_VERSION;
    out[get_global_id(0) * stride] = get_global_id(0) + 100 * get_local_id(0);
}";

/// Tells one version of a kernel's code from the others in its process.
type Version = u64;

fn with_policy(policy: &str) -> Sandbox {
    Sandbox::new().env("CRULLER_FIT", policy)
}

/// A kernel `k` whose first argument receives its version.
struct Probe {
    kernel: Kernel,
    program: Program,
    version: Memory,
    cl: Cl,
}

impl Probe {
    fn new(source: &str, options: &str) -> Self {
        Self::of(|cl| cl.build(&format!("{PRELUDE}{source}"), options))
    }

    fn of(build: impl FnOnce(&Cl) -> Program) -> Self {
        let cl = Cl::new();
        let program = build(&cl);
        Self { kernel: program.kernel("k"), program, version: cl.buffer(&[0u64]), cl }
    }

    #[track_caller]
    fn run(&self, arguments: &[&dyn Arg], global: &[usize], local: &[usize]) -> Version {
        self.cl.run(&self.kernel, &[&[&self.version as &dyn Arg], arguments].concat(), global, local);
        self.cl.read(&self.version)[0]
    }

    /// Runs [`STRIDED`], and checks what it wrote.
    #[track_caller]
    fn run_strided(&self, stride: usize, group_size: usize) -> Version {
        const ITEMS: usize = 120;
        let mut expected = vec![-1; ITEMS * stride];
        let out = self.cl.buffer(&expected);
        let version = self.run(&[&out, &(stride as i32)], &[ITEMS], &[group_size]);
        (0..ITEMS).for_each(|item| expected[item * stride] = (item + 100 * (item % group_size)) as i32);
        assert_eq!(self.cl.read::<i32>(&out), expected, "stride {stride}, groups of {group_size}");
        version
    }
}

/// Numbers the versions in the order of their first appearance.
fn numbered(versions: impl IntoIterator<Item = Version>) -> Vec<usize> {
    let mut seen = Vec::new();
    let number = |version| {
        seen.iter().position(|&known| known == version).unwrap_or_else(|| {
            seen.push(version);
            seen.len() - 1
        })
    };
    versions.into_iter().map(number).collect()
}
