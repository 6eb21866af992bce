// A structure is copied with its padding and a field that is not used.
//! global 16
//! local 16
//! only cpu
//! arg out: int[16] = 0
//! expect out = 16 - i
struct item { char tag; int value, spare; };

kernel void test(global int *out)
{
    int i = get_local_id(0);
    local struct item items[16], copies[16];
    items[i].tag = 1;
    items[i].value = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    struct item own = items[15 - i];
    copies[i] = own;
    out[i] = copies[i].tag + copies[i].value;
}
