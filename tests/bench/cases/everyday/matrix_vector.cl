// A row-major matrix times a vector, one work-item per row.
__kernel void matrix_vector(__global float *y, __global const float *a, __global const float *x, int cols)
{
    int row = get_global_id(0);
    float sum = 0.0f;
    for (int col = 0; col < cols; col++)
        sum += a[row * cols + col] * x[col];
    y[row] = sum;
}
