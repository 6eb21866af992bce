// An array in a structure that is passed by value.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg given: int = 1, 2, 3, 4
//! expect out = i < 4 ? i + 1 : 0
struct row { int values[4]; };

kernel void test(global int *out, struct row given)
{
    int i = get_local_id(0);
    out[i] = given.values[i]; // FAULT read out of bounds
}
