// A shift uses only the low bits of its count: those of the element for a vector, of the promoted type for a scalar.
//! global 80
//! arg out: long[320]
//! expect out = uint(0x87654321 << i / 4 % 32), -12345678 >> i / 4 % 32, 3 << i / 4 % 64, uchar(0x81 << i / 4 % 8)
kernel void test(global long4 *out) {
    int n = get_global_id(0);
    out[n] = (long4)(0x87654321u << n, -12345678 >> n, 3ul << n, ((uchar2)(0x81) << (uchar2)(n)).y);
}
