// Each work-item sorts its own array, with varying indices. Its seven values are a permutation of 0 to 6.
//! global 30
//! arg data: int[210] = (i * (i / 7 % 6 + 1) + i / 7) % 7 * 10 + i / 7
//! expect data = i % 7 * 10 + i / 7
kernel void test(global int *data) {
    global int *row = data + 7 * get_global_id(0);
    int sorted[7];
    for (int count = 0; count < 7; count++) {
        int at = count;
        for (; at > 0 && sorted[at - 1] > row[count]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = row[count];
    }
    for (int k = 0; k < 7; k++)
        row[k] = sorted[k];
}
