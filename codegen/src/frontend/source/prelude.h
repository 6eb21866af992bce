// What precedes every OpenCL C program.
#pragma clang system_header
#include "opencl-c-base.h"

// Clang cannot emit its own definitions of these, which cast an integer to an opaque type.
#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0
#undef CLK_NULL_EVENT
#undef CLK_NULL_RESERVE_ID
#if defined(__opencl_c_device_enqueue)
clk_event_t __cruller_null_event(void);
#define CLK_NULL_EVENT (__cruller_null_event())
#endif
#if defined(__opencl_c_pipes)
reserve_id_t __cruller_null_reserve_id(void);
#define CLK_NULL_RESERVE_ID (__cruller_null_reserve_id())
#endif
#endif
