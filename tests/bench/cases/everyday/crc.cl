// The CRC-32 of each record, by table.
__kernel void crc(__global uint *sums, __global const uchar *records, __constant uint *table, uint length)
{
    uint record = get_global_id(0), sum = ~0u;
    for (uint i = 0; i < length; i++)
        sum = table[(sum ^ records[record * length + i]) & 255] ^ (sum >> 8);
    sums[record] = ~sum;
}
