// Each work-item steps over the whole range, and the last pass is not full.
//! global 192
//! local 64
//! arg in: uchar[1000] = i * 7
//! arg n: int = 1000
//! arg out: int[192]
//! expect out = sum(k, (1000 - i + 191) / 192, in[i + 192 * k])
kernel void test(global const uchar *in, int n, global int *out) {
    int sum = 0;
    for (int at = get_global_id(0); at < n; at += get_global_size(0))
        sum += in[at];
    out[get_global_id(0)] = sum;
}
