// Work-items write different bytes of a word.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i < 4 ? i * 0x01010101 : 0
kernel void test(global int *out)
{
    int i = get_local_id(0);
    ((global char *)out)[i] = i / 4;
}
