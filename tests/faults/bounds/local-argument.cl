// The host gave too little local memory.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg tile: local int[15]
//! expect out = 1
//! says argument 1 (`tile`), which has 60 bytes
kernel void test(global int *out, local int *tile)
{
    int i = get_local_id(0);
    tile[i] = 1; // FAULT write out of bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[0];
}
