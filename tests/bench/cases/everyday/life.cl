// One generation of Conway's game on a torus, launched as one dimension.
__kernel void life(__global int *next, __global const int *cells, int width, int height)
{
    int i = get_global_id(0), x = i % width, y = i / width, around = -cells[i];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            around += cells[((y + dy + height) % height) * width + (x + dx + width) % width];
    next[i] = around == 3 || (around == 2 && cells[i]);
}
