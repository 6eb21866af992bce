// Bytes are gathered in whole words, which may begin before the place that an unsigned index of 0 names.
//! global 64
//! arg table: uchar[80] = 3 * i + 1
//! arg picks: uint[64] = i * 7 % 5
//! arg starts: uint[4] = 0, 1, 2, 3
//! arg ones: uint[256]
//! arg twos: uint[256]
//! arg threes: uint[256]
//! expect ones = table[i / 64 + picks[i % 64]]
//! expect twos = 256 * table[i / 64 + picks[i % 64]] + table[i / 64 + picks[i % 64] + 1]
//! expect threes = 65536 * table[i / 64 + picks[i % 64]] + 256 * table[i / 64 + picks[i % 64] + 1]
//!     + table[i / 64 + picks[i % 64] + 2]
kernel void test(global const uchar *table, global const uint *picks, global const uint *starts, global uint *ones,
                 global uint *twos, global uint *threes) {
    size_t id = get_global_id(0);
    uint pick = picks[id];
    for (int turn = 0; turn < 4; turn++)
        ones[64 * turn + id] = (table + starts[turn])[pick];
    for (int turn = 0; turn < 4; turn++) {
        uchar2 two = vload2(0, table + starts[turn] + pick);
        twos[64 * turn + id] = 256 * two.x + two.y;
    }
    for (int turn = 0; turn < 4; turn++) {
        uchar3 three = vload3(0, table + starts[turn] + pick);
        threes[64 * turn + id] = 65536 * three.x + 256 * three.y + three.z;
    }
}
