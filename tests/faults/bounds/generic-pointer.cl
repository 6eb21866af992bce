// One function serves local and global memory.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! arg in: int[16] = i == 9
//! expect out = i != 9
//! says the local array `tile`
void put(int *to, int at) { to[at] = 1; } // FAULT write out of bounds

kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    local int tile[8];
    put(in[i] ? (int *)tile : (int *)out, i);
}
