// Tables of words, in each kind of memory and with each way of bounding the index. Some lie across the edge of a page.
//! global 320
//! local 64
//! arg words: uint[2304] = i * i * 7 + i / 3
//! arg values: int[320] = i * 37 % 601 - 150
//! arg starts: int[34] = i * 61
//! arg whole: uint[10880]
//! arg clamped: uint[320]
//! arg halves: float[320]
//! arg remainders: uint[320]
//! arg chained: uint[320]
//! expect whole = words[i / 320 * 61 + (values[i % 320] + 256) % 256]
//! expect clamped = words[values[i] < 0 ? 0 : values[i] > 255 ? 255 : values[i]]
//! expect halves = (values[i] + 150) % 5 * 0.5
//! expect remainders = i % 3 ? words[5 + (values[i] + 150) % 77] : 0
//! expect chained = words[words[words[i] % 64] % 64]
constant float HALVES[5] = {0, 0.5f, 1, 1.5f, 2};

kernel void test(global const uint *words, global const int *values, global const int *starts, global uint *whole,
                 global uint *clamped, global float *halves, global uint *remainders, global uint *chained) {
    size_t id = get_global_id(0);
    int value = values[id];
    local uint copy[64];
    copy[get_local_id(0)] = words[get_local_id(0)];
    for (int turn = 0; turn < 34; turn++)
        whole[320 * turn + id] = (words + starts[turn])[(uchar)value];
    clamped[id] = words[clamp(value, 0, 255)];
    // The compiler can bound this index only by 31, which is past the table's end.
    halves[id] = HALVES[(value + 150) % 5 & 31];
    remainders[id] = id % 3 ? words[5 + (uint)(value + 150) % 77] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    chained[id] = copy[copy[words[id] & 63] & 63];
}
