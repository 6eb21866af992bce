int square(int x);

kernel void squares(global int *out) {
    out[get_global_id(0)] = square(get_global_id(0));
}
