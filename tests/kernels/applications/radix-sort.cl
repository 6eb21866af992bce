// A stable sort of 64 keys in local memory, two bits at a time, with four counters packed in each scanned word.
//! global 128
//! local 64
//! arg keys: uchar[128] = i * i * 7 + 3 * i >> 1
//! arg ranks: uint[128]
//! expect ranks = sum(k, 64, keys[i - i % 64 + k] < keys[i] || keys[i - i % 64 + k] == keys[i] && k < i % 64)
kernel void test(global const uchar *keys, global uint *ranks) {
    local uchar2 items[64];
    local uint counters[64];
    uint me = get_local_id(0);
    uchar2 item = (uchar2)(keys[get_global_id(0)], me);
    for (int shift = 0; shift < 8; shift += 2) {
        uint place = 8 * (item.x >> shift & 3), sum = 1u << place;
        for (uint reach = 1; reach <= 64; reach *= 2) {
            counters[me] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (reach == 64)
                break;
            sum += me >= reach ? counters[me - reach] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        items[((counters[63] * 0x01010100 + sum) >> place & 255) - 1] = item;
        barrier(CLK_LOCAL_MEM_FENCE);
        item = items[me];
    }
    ranks[get_group_id(0) * 64 + item.y] = me;
}
