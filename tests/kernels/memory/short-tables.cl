// Tables of bytes, in each kind of memory and with each way of bounding the index. Some lie across the edge of a page.
//! global 320
//! local 64
//! arg bytes: uchar[8256] = (i * i * 7 + i / 3) % 256
//! arg values: int[320] = i * 37 % 601 - 150
//! arg starts: int[34] = i * 241
//! arg whole: uchar[10880]
//! arg clamped: uchar[320]
//! arg digits: uchar[320]
//! arg remainders: uchar[320]
//! arg pixels: uchar[1280]
//! expect whole = bytes[i / 320 * 241 + (values[i % 320] + 256) % 256]
//! expect clamped = bytes[values[i] < 0 ? 0 : values[i] > 255 ? 255 : values[i]]
//! expect digits = i % 3 ? ((values[i] + 256) % 16 + ((values[i] + 256) % 16 < 10 ? 48 : 87)) : 205
//! expect remainders = bytes[5 + (values[i] + 150) % 41]
//! expect pixels = bytes[bytes[i] % 64]
constant uchar DIGITS[16] = {48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102};

kernel void test(global const uchar *bytes, global const int *values, global const int *starts, global uchar *whole,
                 global uchar *clamped, global uchar *digits, global uchar *remainders, global uchar *pixels) {
    size_t id = get_global_id(0);
    int value = values[id];
    local uchar copy[64];
    copy[get_local_id(0)] = bytes[get_local_id(0)];
    for (int turn = 0; turn < 34; turn++)
        whole[320 * turn + id] = (bytes + starts[turn])[(uchar)value];
    clamped[id] = bytes[clamp(value, 0, 255)];
    if (id % 3)
        digits[id] = DIGITS[value & 15];
    remainders[id] = bytes[5 + (uint)(value + 150) % 41];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint word = ((global const uint *)bytes)[id];
    for (int channel = 0; channel < 4; channel++)
        pixels[4 * id + channel] = copy[word >> 8 * channel & 63];
}
