// Sequence alignment: a group fills a table of shorts in local memory, one anti-diagonal between barriers.
// The second sequence is the first with every fourth letter replaced, so each prefix's distance is known.
//! global 63
//! local 21
//! arg first: uchar[63] = 65 + i % 21
//! arg second: uchar[63] = i % 21 % 4 == i / 21 ? 48 : 65 + i % 21
//! arg distance: short[63]
//! expect distance = sum(k, i % 21 + 1, k % 4 == i / 21)
#define LENGTH 21

kernel void test(global const uchar *first, constant uchar *second, global short *distance) {
    local short table[LENGTH + 1][LENGTH + 1];
    int row = get_local_id(0) + 1, start = get_group_id(0) * LENGTH;
    table[row][0] = table[0][row] = row;
    if (row == 1)
        table[0][0] = 0;
    for (int diagonal = 2; diagonal <= 2 * LENGTH; diagonal++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int column = diagonal - row;
        if (column >= 1 && column <= LENGTH) {
            short replaced = table[row - 1][column - 1] + (first[start + row - 1] != second[start + column - 1]);
            table[row][column] = min(replaced, (short)(min(table[row - 1][column], table[row][column - 1]) + 1));
        }
    }
    distance[start + row - 1] = table[row][row];
}
