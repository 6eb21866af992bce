// The index is a constant once the call is inlined, and the optimiser would drop the access.
//! global 16
//! local 16
//! arg out: int[16] = 0
void put(int *row, int at) { row[at] = 1; } // FAULT write out of bounds

kernel void test(global int *out)
{
    int i = get_local_id(0);
    int row[4] = {0};
    put(row, 4);
    out[i] = row[0];
}
