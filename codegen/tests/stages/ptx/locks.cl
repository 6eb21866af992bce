// Where lanes run in step, a lock is released before they learn who repeats the loop. Later GPUs need no help.
// RUN: --target sm_60 --show optimise
// CHECK-DAG: {{^}}[[LATCH:[^ ]+]]:{{.*[[:space:]].*}}call i32 @llvm.nvvm.activemask
// CHECK-DAG: atomicrmw xchg{{.*[[:space:]] *}}br label %[[LATCH]]
// RUN-FREE: --target sm_70
// FREE-NOT: activemask
kernel void k(global int *lock, volatile global int *count)
{
    for (;;)
        if (!atomic_cmpxchg(lock, 0, 1)) {
            ++*count;
            atomic_xchg(lock, 0);
            break;
        }
}
