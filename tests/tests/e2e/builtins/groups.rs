//! Work-group and sub-group functions, in groups whose last sub-group is not full.

use cruller_tests::{Cl, raw::CL_DEVICE_MAX_WORK_GROUP_SIZE};

use super::in_quick_and_fitted_code;

const GROUP: usize = 21;
const GROUPS: usize = 3;
const SUB_GROUP: usize = 8;

/// What a work-item can see of its neighbours' values.
struct View<'a> {
    group: &'a [i64],
    id: usize,
    lanes: &'a [i64],
    lane: usize,
}

type Reference = fn(View) -> i64;

fn odd(values: &[i64]) -> impl Iterator<Item = i64> {
    values.iter().copied().filter(|value| value & 1 == 1)
}

const FUNCTIONS: &[(&str, Reference)] = &[
    ("work_group_reduce_add(x)", |view| view.group.iter().sum()),
    ("work_group_scan_inclusive_max(x)", |view| *view.group[..=view.id].iter().max().unwrap()),
    ("work_group_scan_exclusive_add((double)x)", |view| view.group[..view.id].iter().sum()),
    ("work_group_broadcast(x, 19)", |view| view.group[19]),
    ("work_group_any(x % 16 == 0)", |view| view.group.iter().any(|x| x % 16 == 0).into()),
    ("get_sub_group_size()", |view| view.lanes.len() as i64),
    ("sub_group_reduce_min(x)", |view| *view.lanes.iter().min().unwrap()),
    ("sub_group_scan_exclusive_min((char)x)", |view| {
        view.lanes[..view.lane].iter().map(|x| *x as i8).min().unwrap_or(i8::MAX).into()
    }),
    ("sub_group_broadcast((long2)(1, x), 3).y", |view| view.lanes[3]),
    ("sub_group_shuffle(x, get_sub_group_size() - 1 - lane)", |view| view.lanes[view.lanes.len() - 1 - view.lane]),
    ("sub_group_ballot_bit_count((uint4)(~0u))", |_| SUB_GROUP as i64),
    ("sub_group_ballot(x & 1).x", |view| view.lanes.iter().rev().fold(0, |bits, x| bits << 1 | x & 1)),
    ("x & 1 ? sub_group_broadcast_first(x) : 0", |view| {
        odd(view.lanes).next().unwrap_or(0) * (view.lanes[view.lane] & 1)
    }),
    ("x & 1 ? sub_group_non_uniform_scan_inclusive_add(x) : 0", |view| {
        odd(&view.lanes[..=view.lane]).sum::<i64>() * (view.lanes[view.lane] & 1)
    }),
    ("sub_group_clustered_reduce_xor(x, 4)", |view| {
        view.lanes.chunks(4).nth(view.lane / 4).unwrap().iter().fold(0, |bits, x| bits ^ x)
    }),
];

#[test]
fn collectives_combine_the_right_work_items() {
    in_quick_and_fitted_code(|| {
        let count = GROUP * GROUPS;
        let stores: String = FUNCTIONS.iter().map(|(call, _)| format!("out[i] = {call}; out += {count};\n")).collect();
        let source = format!(
        "__attribute__((intel_reqd_sub_group_size({SUB_GROUP}))) kernel void k(global long *out, global long *in) {{
            uint i = get_global_id(0), lane = get_sub_group_local_id();
            long x = in[i];
            {stores}
        }}"
    );
        let (cl, mut random) = (Cl::new(), fastrand::Rng::with_seed(5));
        let values: Vec<i64> = (0..count).map(|_| random.i64(..) >> 20).collect();
        let output = cl.buffer(&vec![0i64; count * FUNCTIONS.len()]);
        cl.run(&cl.build(&source, "-cl-std=CL3.0").kernel("k"), &[&output, &cl.buffer(&values)], &[count], &[GROUP]);

        for (results, (call, reference)) in cl.read::<i64>(&output).chunks(count).zip(FUNCTIONS) {
            let expected = values.chunks(GROUP).flat_map(|group| {
                let lanes = move |id| group.chunks(SUB_GROUP).nth(id / SUB_GROUP).unwrap();
                (0..GROUP).map(move |id| reference(View { group, id, lanes: lanes(id), lane: id % SUB_GROUP }))
            });
            assert_eq!(results, expected.collect::<Vec<_>>(), "{call}");
        }
    });
}

#[test]
fn work_group_folds_suit_groups_of_any_shape() {
    in_quick_and_fitted_code(|| {
        let source = "kernel void k(global long4 *out, global long *in) {
            long x = in[get_global_linear_id()];
            out[get_global_linear_id()] = (long4)(work_group_reduce_add(x), work_group_reduce_min((int)x),
                                                  work_group_scan_inclusive_add(x), work_group_scan_exclusive_max(x));
        }";
        let (cl, mut random) = (Cl::new(), fastrand::Rng::with_seed(6));
        let kernel = cl.build(source, "-cl-std=CL3.0").kernel("k");
        let largest = cl.device_info::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
        for shape in [[1, 1, 1], [3, 1, 1], [2, 2, 1], [5, 3, 2], [largest, 1, 1]] {
            let size: usize = shape.iter().product();
            let values: Vec<i64> = (0..2 * size).map(|_| random.i64(..) >> 20).collect();
            let output = cl.buffer(&vec![0i64; 4 * values.len()]);
            cl.run(&kernel, &[&output, &cl.buffer(&values)], &[shape[0], shape[1], 2 * shape[2]], &shape);
            let mut expected = Vec::new();
            for group in values.chunks(size) {
                let (sum, least) = (group.iter().sum(), group.iter().map(|x| *x as i32).min().unwrap().into());
                let (mut sum_so_far, mut greatest_before) = (0, i64::MIN);
                for &x in group {
                    sum_so_far += x;
                    expected.extend([sum, least, sum_so_far, greatest_before]);
                    greatest_before = greatest_before.max(x);
                }
            }
            assert!(cl.read::<i64>(&output) == expected, "{shape:?}");
        }
    });
}
