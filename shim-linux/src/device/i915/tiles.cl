// Copies of a rectangle to, from or between tiled images.

// A layout is the first byte's x and y, the row pitch, and the logarithms of a column's width and of a band's height in
// a byte each, below the bits whose parity flips bit 6 of an offset. Linear memory has bands of one row.
static uint place(uint4 layout, uint unit) {
    uint x = layout.x + (uint)get_global_id(0) * unit, y = layout.y + (uint)get_global_id(1);
    uint width = layout.w & 0xff, height = layout.w >> 8 & 0xff;
    uint in_column = x & ((1 << width) - 1), in_band = y & ((1 << height) - 1);
    uint offset = (y - in_band) * layout.z + ((x - in_column) << height) + (in_band << width) + in_column;
    return offset ^ (popcount(offset & layout.w >> 16) & 1) << 6;
}

#define COPY_TILES(name, T)                                                                                            \
    kernel void name(global const uchar *source, global uchar *target, uint4 from, uint4 to) {                         \
        *(global T *)(target + place(to, sizeof(T))) = *(global const T *)(source + place(from, sizeof(T)));           \
    }

COPY_TILES(copy_tiles_1, uchar)
COPY_TILES(copy_tiles_4, uint)
COPY_TILES(copy_tiles_16, uint4)
