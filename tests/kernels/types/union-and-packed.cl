// A private value is read at other widths than it was written, and a packed field is not aligned.
//! global 21
//! arg out: uchar[105] = 0
//! expect out = i / 5 + i / 5 % 4, i / 5, i / 5 + 1, i / 5 + 2, i / 5 + 3
typedef struct __attribute__((packed)) {
    uchar byte;
    uint word;
} Packed;

kernel void test(global Packed *out) {
    uint me = get_global_id(0);
    union {
        uint word;
        uchar bytes[4];
    } both = {0x03020100 + me * 0x01010101};
    out[me].byte = both.bytes[me % 4];
    out[me].word = both.word;
}
