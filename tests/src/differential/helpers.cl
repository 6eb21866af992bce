typedef struct { uchar small; ulong large; short list[3]; uint2 pair; } Record;

constant uint table[8] = {3, 141, 59, 26535, 8, 0, 97932384, 4294967295u};

uint walk(uint from, uint *visited) {
for (uint step = 0; step < 6; step++) {
if (from % 5 == 0) return step;
*visited += from;
from = from & 1 ? from * 3 + 1 : from / 2;
}
return from;
}

uint or_else(uint value, bool is_set) { return is_set ? value : 77; }

void add_long(global ulong *total, ulong value) {
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
atom_add(total, value);
#else
uint carry = atomic_add((global uint *)total, (uint)value) > ~(uint)value;
atomic_add((global uint *)total + 1, (uint)(value >> 32) + carry);
#endif
}

void add_by_swapping(volatile global uint *counter, uint value) {
uint expected, found = 0;
do {
expected = found;
found = atomic_cmpxchg(counter, expected, expected + value);
} while (found != expected);
}

uint pass_on(local uint *RESTRICT ring, uint me, uint size, uint value) {
ring[me] = value;
barrier(CLK_LOCAL_MEM_FENCE);
value = ring[(me + 1) % size];
barrier(CLK_LOCAL_MEM_FENCE);
return value;
}

// The reference is built with PLAIN, and gets standard C in place of what real kernels get away with.
#ifdef PLAIN
#define EITHER(tolerated, plain) plain
#define OPEN(value)
#define AT_ANY_BYTE(space, type, address) as_##type(vload4(0, (space const uchar *)(address)))
#else
#define EITHER(tolerated, plain) tolerated
#define OPEN(value) open[id] = open[id] * 31 + (ulong)(value)
#define AT_ANY_BYTE(space, type, address) (*(space const type *)(address))
#endif
#define UNSET EITHER(, = {0})

// Which NaN an operation gives is left open, even on one device.
uint bits(float real) { return (as_uint(real) & INT_MAX) > 0x7f800000 ? INT_MAX : as_uint(real); }

float tamed(float real) { return fabs(real) < 1e6f ? real : 0.7f; }
