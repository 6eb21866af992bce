// Division and square root of doubles are correctly rounded.
//! needs cl_khr_fp64
//! may-skip ivb byt hsw icl tgl adl
//! global 27
//! arg scale: double = 1e100 / 3
//! arg out: double[27]
//! expect out = fold(k, i % 4, v, scale / (i + 1), sqrt(v))
kernel void test(double scale, global double *out) {
    int me = get_global_id(0);
    double value = scale / (me + 1);
    for (int k = 0; k < me % 4; k++)
        value = sqrt(value);
    out[me] = value;
}
