// Beyond the range's dimensions an id is 0 and a size is 1.
//! global 20
//! local 10
//! arg out: int[40]
//! expect out = i / 2 % 5 ? 0 : i / 2, i / 2 % 5 ? 2 : 30
kernel void test(global int2 *out) {
    uint axis = get_global_id(0) % 5;
    out[get_global_id(0)] = (int2)(get_global_id(axis), get_global_size(axis) + get_local_size(axis));
}
