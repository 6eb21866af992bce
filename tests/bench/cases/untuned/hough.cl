// Each edge pixel votes for the lines through it. A direction has eight bits of fraction.
__kernel void hough(__global int *votes, __global const uchar *edges, __constant int2 *directions, int angles, int reach)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (edges[y * get_global_size(0) + x])
        for (int angle = 0; angle < angles; angle++)
            atomic_inc(votes + angle * 2 * reach + reach + ((x * directions[angle].x + y * directions[angle].y) >> 8));
}
