// An `int` index stays an extension, where LLVM would make two shifts of it.
// RUN: --show extensions
// CHECK-NOT: ashr
// CHECK: sext i32
kernel void k(global char *a) { a[(int)get_global_id(0)] = 1; }
