// The barrier is in a function that only some call.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i > 0
//! expect out = 1
void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); } // FAULT divergent barrier

kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    if (in[i])
        meet();
    out[i] = 1;
}
