// Inline PTX, with each class of register, several outputs, tied operands and a special register.
//! only nvidia
//! global 128
//! local 64
//! arg out: long[768]
//! expect out = i / 6 % 32, i / 6 * 2 + 1, i / 6 * 4294967296 + 7, i / 6 + 7, i / 6 * 3, i / 6 % 64 + 5
#define LANE(result) asm volatile("mov.u32 %0, %%laneid;" : "=r"(result))

kernel void test(global long *out)
{
    uint id = get_global_id(0), lane, low, high;
    float odd = 1.0f;
    ulong pair;
    double triple;
    ushort place;
    LANE(lane);
    asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(odd) : "f"((float)id), "f"(2.0f));
    asm("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(7), "r"(id));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(pair));
    asm("mul.f64 %0, %1, %2;" : "=d"(triple) : "d"((double)id), "d"(3.0));
    asm("{ .reg .u32 t; mov.u32 t, %%tid.x; add.u32 t, t, %1; cvt.u16.u32 %0, t; }" : "=h"(place) : "n"(5));
    out += 6 * id;
    out[0] = lane, out[1] = odd, out[2] = pair, out[3] = low + high, out[4] = triple;
    asm volatile("st.global.u64 [%0], %1;" ::"l"(out + 5), "l"((ulong)place) : "memory");
}
