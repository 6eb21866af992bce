// An array of vectors stays in memory, and is indexed by whole vectors only.
//! global 70
//! local 35
//! arg out: int[560]
//! arg count: int = 9
//! expect out = i / 8 * (i / 8 % 9) + i % 8 + (i % 8 == 5 ? i / 8 * 3 + 5 : 0)
kernel void test(global int8 *out, int count)
{
    int i = get_global_id(0);
    int8 rows[9];
    for (int k = 0; k < count; k++)
        rows[k] = i * k + (int8)(0, 1, 2, 3, 4, 5, 6, 7);
    int8 row = rows[i % count];
    row.s5 += rows[3].s5;
    out[i] = row;
}
