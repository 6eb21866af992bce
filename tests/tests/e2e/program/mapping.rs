//! How CPU programs take up the process's mappings.

use std::{fs, ptr::null_mut};

use cruller_tests::{Cl, Sandbox};

use super::result;

/// It has code, constants and a variable.
const COUNTER: &str = "global int count = 40;
    constant int steps[2] = {1, 2};
    kernel void k(global int *out) { *out = count += steps[*out < 0]; }";

fn mappings() -> usize {
    fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

#[test]
fn live_programs_share_mappings_and_give_them_back() {
    Sandbox::new().run(|| {
        const PROGRAMS: usize = 2000;
        let cl = Cl::new();
        let first = cl.build(COUNTER, "-cl-std=CL2.0");
        assert_eq!(result(&cl, &first), 42);
        let (binary, before) = (first.binary(), mappings());
        let programs: Vec<_> = (0..PROGRAMS).map(|_| cl.binary(&binary).unwrap().built("")).collect();
        assert!(mappings() < before + PROGRAMS / 20, "{before} mappings became {}", mappings());
        let kept: Vec<_> = programs.into_iter().step_by(7).collect();
        assert!(kept.iter().all(|program| [42, 44] == [(); 2].map(|()| result(&cl, program))));
        drop(kept);
        assert!(mappings() < before + 16, "{before} mappings became {}", mappings());
    });
}

#[test]
fn the_limit_on_mappings_is_named_when_it_is_reached() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        // It is too large to fit beside another.
        let source = "global int large[1 << 20]; kernel void k(global int *out) { *out = large[*out]++; }";
        let program = cl.binary(&cl.build(source, "-cl-std=CL2.0").binary()).unwrap();
        // Neighbours with different rights do not merge.
        let map = |rights| {
            // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
            unsafe { libc::mmap(null_mut(), 1, rights, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0) }
        };
        while [libc::PROT_NONE, libc::PROT_READ].map(map)[1] != libc::MAP_FAILED {}
        assert!(program.build("").is_err());
        assert!(program.log().contains("vm.max_map_count"), "{}", program.log());
    });
}
