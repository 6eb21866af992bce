// All rows of a matrix product read the same columns, so a few columns are walked down all rows.
// RUN: --show columns
// CHECK: k is walked as JoinedColumns
kernel void k(global float *c, global const float *a, global const float *b, int n)
{
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += a[row * n + j] * b[j * n + column];
    c[row * n + column] = sum;
}
