//! global 42
//! arg out: int[42]
//! expect out = i + 11, i + 10, 2 * i, -1, 2 * i, out[i], -1
kernel void test(global int *out) {
    int me = get_global_id(0), value = me;
    switch (me % 7) {
    case 0:
        value += 1;
    case 1:
        value += 10;
        break;
    case 2:
    case 4:
        value *= 2;
        break;
    case 5:
        return;
    default:
        value = -1;
    }
    out[me] = value;
}
