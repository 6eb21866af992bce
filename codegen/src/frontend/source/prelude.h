// What precedes every OpenCL C program.
#pragma clang system_header
#include "opencl-c-base.h"
