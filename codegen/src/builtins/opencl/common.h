// What every file of the library shares. Any built-in may be called from here: it is resolved like a program's call.
//
// Code runs as SIMD lanes, where a branch costs both of its sides unless no lane takes one. So ordinary cases use
// selects, and only rare ones get a branch, marked `unlikely`.

#pragma once
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define OVERLOAD __attribute__((overloadable))
#define PURE __attribute__((overloadable, const))
#define HELPER static inline __attribute__((overloadable, always_inline))

#define unlikely(condition) __builtin_expect(!!(condition), 0)

// These are single instructions, and so need no call that hides them from the optimiser.
#define fabs __builtin_elementwise_abs
#define copysign __builtin_elementwise_copysign
#define sqrt __builtin_elementwise_sqrt

#define JOIN_TOKENS(left, right) left##right
#define JOIN(left, right) JOIN_TOKENS(left, right)

// Clang writes a constant null as a cast from the generic address space, which back ends do not expect.
HELPER ulong no_address(void) { return 0; }
#define NULL_IN(space) ((space void *)no_address())

// Defined by the resolver.
uint OVERLOAD ballot_word(int is_set);
uint OVERLOAD shuffle_word(uint word, uint lane);
