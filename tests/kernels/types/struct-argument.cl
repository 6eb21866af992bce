// A structure by value has the host's padding, and each work-item changes only its own copy.
//! global 18
//! arg tag: char = -3
//! arg given: int = 0x7f05, 0, 7, 1, 10, 20, 30, 0
//! arg out: long[18]
//! expect out = -3 + 5 + (1 << 32) + 7 + 10 * ((i + 1) % 3 + 1) + 10 * (i % 3 + 1) + i
typedef struct {
    char small;
    long large;
    int list[3];
} Record;

kernel void test(char tag, Record given, global long *out) {
    int me = get_global_id(0);
    given.list[me % 3] += me;
    out[me] = tag + given.small + given.large + given.list[(me + 1) % 3] + given.list[me % 3];
}
