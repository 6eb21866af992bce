// Loops over a window around each work-item: clamped, downwards, empty, and at the top of the range of `int`.
//! global 150
//! arg out: int[600]
//! arg radius: int = 3
//! arg top: int = 2147483647 - 75
//! expect out = i < 150 ? sum(k, 7, i + k < 3 || i + k > 152 ? 0 : i + k - 3)
//!     : i < 300 ? sum(k, 4, (i - 147 - 2 * k) * (k + 1))
//!     : i < 450 ? 0
//!     : (i - 450 > 72 && i - 450 < 76) + 2 * (i - 450 < 3)
kernel void test(global int *out, int radius, int top)
{
    int i = get_global_id(0), clamped = 0, downwards = 0, weight = 0, empty = 0;
    for (int x = max(i - radius, 0); x < min(i + radius + 1, 150); x++)
        clamped += x;
    for (int x = i + radius; x >= i - radius; x -= 2)
        downwards += x * ++weight;
    for (int x = i + radius; x < i; x++)
        empty += out[x];
    out[i] = clamped;
    out[i + 150] = downwards;
    out[i + 300] = empty;
    uint high = (uint)top + i;
    out[i + 450] = (as_int(high + radius) < as_int(high)) + 2 * ((uint)i - radius > (uint)i);
}
