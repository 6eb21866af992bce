//! Every version of a kernel gives the same bits, also where a launch changes from one to another.

use std::collections::BTreeSet;
use std::fs;

use super::{Probe, with_policy};

/// All of this may be fused, regrouped or estimated under some options.
const INEXACT: &str = "
    float inexact(uint seed, float scale) {
        float x = (seed * 2654435761u >> 8) * 0x1.3p-22f, sum = 0;
        for (uint turn = 0; turn < 3 + seed % 3; turn++)
            sum += x * scale + turn / (x + 1) - sum / scale;
        return sum * x - x / 3 + native_rsqrt(x + 1) + native_recip(x + 2) + exp(-x) * sin(sum) + length((float2)(x, sum));
    }";

#[test]
fn quick_fitted_and_thorough_code_give_the_same_bits() {
    const KERNEL: &str = "kernel void k(global ulong *version, global float *out, float scale, int stride) {
        out[get_global_id(0) * stride] = inexact(get_global_id(0), scale) * scale + stride * scale;
    }";
    const ITEMS: usize = 203;
    for options in ["", "-cl-mad-enable", "-cl-fast-relaxed-math"] {
        let [quick, fitted, thorough] = ["auto", "always", "off"].map(|policy| {
            let child = with_policy(policy).env("OPTIONS", options).run(|| {
                let probe = Probe::new(&format!("{INEXACT}{KERNEL}"), &std::env::var("OPTIONS").unwrap());
                let out = probe.cl.buffer(&[0f32; ITEMS]);
                probe.run(&[&out, &1.7f32, &1], &[ITEMS], &[]);
                probe.cl.read::<f32>(&out).iter().for_each(|value| println!("{value:?}"));
            });
            child.stdout
        });
        assert!(BTreeSet::from_iter(quick.lines()).len() > ITEMS / 2, "{quick}");
        assert_eq!([&fitted, &thorough], [&quick; 2], "{options}");
    }
}

/// One slow work-item among the first makes the driver expect a long launch, for which it waits for fitted code.
const CHANGING: &str = "
    kernel void k(global ulong *versions, global uint *visits, global float *out, ulong slow) {
        size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
        size_t z = get_global_id(2) - get_global_offset(2);
        size_t width = get_global_size(0), height = get_global_size(1), depth = get_global_size(2), at = INDEX;
        uint state = at;
        if ((z * height + y) * width + x == slow)
            for (int turn = 0; turn < 4000000; turn++)
                state = state * state + 1;
        BETWEEN;
        versions[at] = VERSION;
        visits[at] += state == 0xffffffff ? 2 : 1;
        out[at] = inexact(at + get_local_id(0) + get_group_id(1) + get_local_size(2), 1.7f);
    }";

struct Range {
    global: &'static [usize],
    local: &'static [usize],
    /// The linear id of the slow work-item, with which the quick code's share ends.
    slow: u64,
    options: &'static str,
}

const ROWS: &str = "-DINDEX=(z*height+y)*width+x -DBETWEEN=";
const COLUMNS: &str = "-DINDEX=(z*width+x)*height+y -DBETWEEN=";
const PILLARS: &str = "-DINDEX=(x*height+y)*depth+z -DBETWEEN=";
const WITH_BARRIER: &str = "-DINDEX=(z*height+y)*width+x -DBETWEEN=barrier(CLK_GLOBAL_MEM_FENCE)";

const RANGES: [Range; 7] = [
    Range { global: &[8000], local: &[8], slow: 20, options: ROWS },
    Range { global: &[8003], local: &[5], slow: 0, options: WITH_BARRIER },
    Range { global: &[11, 701], local: &[4, 2], slow: 11 * 3, options: ROWS },
    Range { global: &[11, 701], local: &[4, 2], slow: 11 * 3, options: COLUMNS },
    Range { global: &[101, 70], local: &[2, 4], slow: 5, options: COLUMNS },
    Range { global: &[3, 3, 901], local: &[2, 2, 2], slow: 9 * 2, options: WITH_BARRIER },
    Range { global: &[3, 33, 70], local: &[2, 2, 3], slow: 3 * 2, options: PILLARS },
];

/// Launches the range that `RANGE` names, and saves the results. Prints how many versions took part.
fn launch_range() {
    let Range { global, local, slow, options } = RANGES[std::env::var("RANGE").unwrap().parse::<usize>().unwrap()];
    let options = format!("-cl-std=CL3.0 -cl-fast-relaxed-math {options}");
    let Probe { cl, kernel, .. } = &Probe::new(&format!("{INEXACT}{CHANGING}"), &options);
    let items: usize = global.iter().product();
    let [versions, visits, out] = [8, 4, 4].map(|bytes| cl.buffer(&vec![0u8; bytes * items]));
    kernel.set(0, &versions).and(kernel.set(1, &visits)).and(kernel.set(2, &out)).and(kernel.set(3, &slow)).unwrap();
    cl.enqueue(kernel, &[7, 1, 2][..global.len()], global, local).unwrap();
    assert_eq!(cl.read::<u32>(&visits).iter().position(|&count| count != 1), None, "{global:?} {options}");
    fs::write("results", cl.read::<u8>(&out)).unwrap();
    print!("{}", BTreeSet::from_iter(cl.read::<u64>(&versions)).len());
}

#[test]
fn each_work_item_runs_once_and_gives_the_same_bits_if_the_code_changes_in_mid_launch() {
    for range in 0..RANGES.len() {
        let launch = |policy| {
            let sandbox = with_policy(policy).env("RANGE", range.to_string()).env("CRULLER_THREADS", "3");
            (sandbox.run(launch_range).stdout, fs::read(sandbox.folder().join("results")).unwrap())
        };
        let (_, expected) = launch("off");
        // On a busy machine the driver may give up waiting for the compiler.
        let has_changed = (0..10).any(|_| {
            let (versions, results) = launch("auto");
            assert!(results == expected, "range {range} gives other bits");
            versions == "2"
        });
        assert!(has_changed, "range {range} never changed its code");
    }
}
