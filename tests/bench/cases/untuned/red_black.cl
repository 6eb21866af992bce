// Half a sweep of over-relaxation in double precision: the inner cells of one colour of a chessboard.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void red_black(__global double *cells, int width, int height, int colour, double factor)
{
    int y = get_global_id(1), x = 2 * get_global_id(0) + (y + colour) % 2, at = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        cells[at] += factor * ((cells[at - 1] + cells[at + 1] + cells[at - width] + cells[at + width]) / 4 - cells[at]);
}
