// Lanes lie along the dimension that memory does, so that nothing is gathered.
// RUN-X: --show regions -- -DROW=1 -DCOLUMN=0
// X: along dimension 0
// RUN-Y: --show regions -- -DROW=0 -DCOLUMN=1
// Y: along dimension 1
// RUN-Z: --show regions -- -DROW=0 -DCOLUMN=2
// Z: along dimension 2
kernel void k(global float *a, int n) { a[get_global_id(ROW) * n + get_global_id(COLUMN)] *= 3; }
