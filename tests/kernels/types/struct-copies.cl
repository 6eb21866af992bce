// Whole structures go through private and local memory, under a mask.
//! global 26
//! local 13
//! arg data: short[130] = i
//! expect data = (i / 65 * 13 + 12 - i / 5 % 13) * 5 + i % 5 + (i % 5 == 4 && i / 5 % 13 % 2 ? 1000 : 0)
typedef struct {
    short list[4], last;
} Row;

Row marked(Row row) {
    row.last += 1000;
    return row;
}

kernel void test(global Row *data) {
    local Row shared[13];
    size_t me = get_local_id(0);
    Row row = data[get_global_id(0)];
    if (me % 2)
        row = marked(row);
    shared[12 - me] = row;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[me];
}
