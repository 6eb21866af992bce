// A program's overloads stand beside the built-in ones, may call them, and may replace one.
//! may-skip clang llvm-spirv ocloc
//! global 8
//! arg out: int[24]
//! expect out = (i / 3 + 7) / 2, (i / 3 + 1) / 2, 99
typedef struct {
    int value;
} Box;

static Box __attribute__((overloadable)) hadd(Box a, Box b) { return (Box){hadd(a.value, b.value)}; }
static short __attribute__((overloadable)) hadd(short a, short b) { return 99; }

kernel void test(global int *out) {
    int me = get_global_id(0);
    out[3 * me] = hadd(me, 7);
    out[3 * me + 1] = hadd((Box){me}, (Box){1}).value;
    out[3 * me + 2] = hadd((short)me, (short)1);
}
