// The assignment step of k-means, on points stored one after another.
__kernel void nearest_centre(__global int *labels, __global const float *points, __global const float *centres,
                             int dimensions, int clusters)
{
    int i = get_global_id(0), best = 0;
    float least = INFINITY;
    for (int c = 0; c < clusters; c++) {
        float sum = 0.0f;
        for (int d = 0; d < dimensions; d++) {
            float gap = points[i * dimensions + d] - centres[c * dimensions + d];
            sum += gap * gap;
        }
        if (sum < least) {
            least = sum;
            best = c;
        }
    }
    labels[i] = best;
}
