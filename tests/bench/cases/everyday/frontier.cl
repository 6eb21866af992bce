// One level of a breadth-first search.
__kernel void frontier(__global int *level, __global const int *first_edge, __global const int *targets, int depth, int n)
{
    int node = get_global_id(0);
    if (node < n && level[node] == depth)
        for (int edge = first_edge[node]; edge < first_edge[node + 1]; edge++)
            if (level[targets[edge]] < 0)
                level[targets[edge]] = depth + 1;
}
