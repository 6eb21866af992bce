// What precedes every OpenCL C program.
#pragma clang system_header
#include "opencl-c-base.h"

// Clang's header tests for exactly 300, so this comes after it.
#define CL_VERSION_3_1 310
#ifdef __cruller_opencl_c_3_1
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif

// Code generators forget this where only a value in between is a `half`.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// Most drivers offered printf before OpenCL C 1.2 did.
#if __OPENCL_C_VERSION__ < CL_VERSION_1_2
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
int printf(__constant const char *format, ...);
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#endif

// Clang declares these only in opencl-c.h, which is too slow to read.
#ifdef cl_khr_kernel_clock
ulong __attribute__((overloadable)) clock_read_device(void);
ulong __attribute__((overloadable)) clock_read_work_group(void);
ulong __attribute__((overloadable)) clock_read_sub_group(void);
uint2 __attribute__((overloadable)) clock_read_hilo_device(void);
uint2 __attribute__((overloadable)) clock_read_hilo_work_group(void);
uint2 __attribute__((overloadable)) clock_read_hilo_sub_group(void);
#endif
