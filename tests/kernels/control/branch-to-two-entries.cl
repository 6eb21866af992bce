// A loop has two ways in, and one of its blocks branches to both. Odd work-items enter at `second`.
//! global 24
//! arg steps: int = 3
//! arg marks: int[72] = 0
//! arg out: int[24]
//! expect marks = i % 3 == 0 ? 3 : i % 3 == 1 ? 3 + i / 3 % 2 : 1 + i / 3 % 2
//! expect out = i + (i % 2 ? 43 : 33)
kernel void test(int steps, global int *marks, global int *out) {
    int me = get_global_id(0), left = steps, sum = me;
    global int *mine = marks + 3 * me;
    if (me % 2)
        goto second;
first:
    mine[0]++;
    sum += 1;
middle:
    mine[1]++;
    sum += 10;
    if (--left > 0)
        goto first;
second:
    if (++mine[2] == 1 && me % 2) {
        left++;
        goto middle;
    }
    out[me] = sum;
}
