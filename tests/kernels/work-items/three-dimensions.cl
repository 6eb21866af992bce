//! global 6, 4, 6
//! local 3, 2, 3
//! offset 5, 7, 9
//! arg out: int[576]
//! expect out = 50709 + i / 4 % 6 * 10000 + i / 24 % 4 * 100 + i / 96,
//!     i / 4 % 3 * 10000 + i / 24 % 2 * 100 + i / 96 % 3, i / 12 % 2 * 10000 + i / 48 % 2 * 100 + i / 288, 20202 + 3
#define DIGITS(query) (query(0) * 10000 + query(1) * 100 + query(2))
#define PLACE(axis) (get_global_id(axis) - get_global_offset(axis))

kernel void test(global int4 *out) {
    out[(PLACE(2) * get_global_size(1) + PLACE(1)) * get_global_size(0) + PLACE(0)] = (int4)(
        DIGITS(get_global_id), DIGITS(get_local_id), DIGITS(get_group_id), DIGITS(get_num_groups) + get_work_dim());
}
