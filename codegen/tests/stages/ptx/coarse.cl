// A thread runs several work-items, which share the rows that they read, but only where they stay together.
// Four work-items read six rows, and the loop for edges has its own three loads.
// RUN: -- -DBODY=out[y*n+x]=in[(y-1)*n+x]+in[y*n+x]+in[(y+1)*n+x];
// CHECK: .entry k$kernel$coarse(
// CHECK-COUNT-9: ld.global
// CHECK-NOT: ld.global
// RUN-RARE: -- -DBODY=if(x<n)out[x]=log(in[x]);
// RARE: $coarse(
// RUN-DATA: -- -DBODY=if(in[x]>0)out[x]=1;
// DATA-NOT: $coarse
// RUN-LATE: -- -DBODY=out[x]+=1;if(x<n)in[x]=0;
// LATE-NOT: $coarse
// RUN-LOOP: -- -DBODY=while(x--)*out+=in[x];
// LOOP-NOT: $coarse
// RUN-FAR: -- -DBODY=out[x]=in[x*n];
// FAR-NOT: $coarse
kernel void k(global float *out, global float *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    BODY
}
