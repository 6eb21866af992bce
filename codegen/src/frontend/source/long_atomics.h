// The atomics of OpenCL C 1.1 on 64-bit integers too. A declaration hides clang's own, so the usual ones are repeated.
#pragma clang system_header

#define __ATOMICS_IN(space, type)                                                           \
    type __attribute__((overloadable)) atomic_inc(volatile space type *);                   \
    type __attribute__((overloadable)) atomic_dec(volatile space type *);                   \
    type __attribute__((overloadable)) atomic_add(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_sub(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_min(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_max(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_and(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_or(volatile space type *, type);              \
    type __attribute__((overloadable)) atomic_xor(volatile space type *, type);             \
    type __attribute__((overloadable)) atomic_xchg(volatile space type *, type);            \
    type __attribute__((overloadable)) atomic_cmpxchg(volatile space type *, type, type);
#define __ATOMICS(type) __ATOMICS_IN(__global, type) __ATOMICS_IN(__local, type)

__ATOMICS(int) __ATOMICS(uint) __ATOMICS(long) __ATOMICS(ulong)
float __attribute__((overloadable)) atomic_xchg(volatile __global float *, float);
float __attribute__((overloadable)) atomic_xchg(volatile __local float *, float);

#undef __ATOMICS
#undef __ATOMICS_IN
