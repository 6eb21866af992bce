//! The ranges of generated kernels, and the shapes of their groups.

use fastrand::Rng;

/// The most work-items in a launch. With it, every index that `expression` makes stays inside `in`.
pub const MOST_ITEMS: usize = 256;
const MOST_IN_GROUP: usize = 128;

/// A global size and a group size that divides it.
pub fn choose(rng: &mut Rng) -> (Vec<usize>, Vec<usize>) {
    const WIDTHS: [usize; 16] = [1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 31, 32, 33, 64, 67, 128];
    let dimensions = [1, 1, 2, 2, 3][rng.usize(..5)];
    let long_axis = if rng.u32(..4) == 0 { rng.usize(..dimensions) } else { 0 };
    // No row of a tile fills a register, but several rows or several tiles do.
    let is_tile = rng.u32(..3) == 0;
    loop {
        let size = |axis| match axis == long_axis {
            _ if is_tile => [1, 2, 2, 3, 4, 4, 5, 6, 8][rng.usize(..9)],
            true => WIDTHS[rng.usize(..WIDTHS.len())],
            false => rng.usize(1..4),
        };
        let local: Vec<_> = (0..dimensions).map(size).collect();
        let global: Vec<_> = local.iter().map(|size| size * rng.usize(1..if is_tile { 12 } else { 4 })).collect();
        if local.iter().product::<usize>() <= MOST_IN_GROUP && (8..=MOST_ITEMS).contains(&global.iter().product()) {
            return (global, local);
        }
    }
}

/// Any group size for `global`. Unless it `must_divide` that, the last groups may be short.
pub fn any_group(rng: &mut Rng, global: &[usize], must_divide: bool) -> Vec<usize> {
    let side = |&whole: &usize| (1..=rng.usize(1..=whole)).rfind(|side| !must_divide || whole.is_multiple_of(*side));
    global.iter().filter_map(side).collect()
}
