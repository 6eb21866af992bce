// Stereo: the shift at which a window of 5 x 5 pixels differs least between two pictures, which have borders.
__kernel void block_match(__global uchar *shifts, __global const uchar *left, __global const uchar *right, int pitch,
                          int most)
{
    int x = get_global_id(0), y = get_global_id(1), best = 0;
    uint least = UINT_MAX;
    for (int shift = 0; shift < most; shift++) {
        uint difference = 0;
        for (int row = y; row < y + 5; row++)
            for (int column = x; column < x + 5; column++)
                difference += abs_diff(left[row * pitch + column], right[row * pitch + column + shift]);
        if (difference < least) {
            least = difference;
            best = shift;
        }
    }
    shifts[y * get_global_size(0) + x] = best;
}
