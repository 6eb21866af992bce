// Lays a convolution's windows out as the columns of a matrix, with zeros past the edges.
__kernel void unfold(__global float *columns, __global const float *planes, int side, int window, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        int tap = i / (side * side), plane = tap / (window * window);
        int x = i % side + tap % window - window / 2, y = i / side % side + tap / window % window - window / 2;
        columns[i] = x >= 0 && y >= 0 && x < side && y < side ? planes[(plane * side + y) * side + x] : 0;
    }
}
