// Quotients and remainders by arguments of either sign and any size, for dividends all over the range.
//! global 70
//! arg x: int[70] = i == 0 ? -2147483647 - 1 : i == 1 ? 2147483647 : i < 20 ? i - 10 : int(i * 2654435761)
//! arg seven: int = 7
//! arg negative: int = -1000
//! arg least: int = -2147483647 - 1
//! arg one: uint = 1
//! arg huge: uint = 4000000000
//! arg out: int[700]
//! expect out = x[i / 10] / 7, x[i / 10] % 7, x[i / 10] / -1000, x[i / 10] % -1000, x[i / 10] / least, x[i / 10] % least,
//!     x[i / 10], uint(x[i / 10]) / huge, int(uint(x[i / 10]) % huge), uint(x[i / 10]) / 7
kernel void test(global const int *x, int seven, int negative, int least, uint one, uint huge, global int *out)
{
    int n = x[get_global_id(0)];
    out += get_global_id(0) * 10;
    out[0] = n / seven, out[1] = n % seven, out[2] = n / negative, out[3] = n % negative;
    out[4] = n / least, out[5] = n % least, out[6] = n / one, out[7] = n / huge, out[8] = n % huge;
    out[9] = (uint)n / seven;
}
