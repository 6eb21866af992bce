// Solves one tridiagonal system in each work-item, by Thomas's algorithm. The systems' elements are interleaved.
__kernel void tridiagonal(__global double *x, __global double *factors, __global const double *diagonal, double beside, int n)
{
    int system = get_global_id(0), step = get_global_size(0);
    factors[system] = beside / diagonal[system];
    x[system] /= diagonal[system];
    for (int i = 1; i < n; i++) {
        int at = i * step + system;
        double pivot = diagonal[at] - beside * factors[at - step];
        factors[at] = beside / pivot;
        x[at] = (x[at] - beside * x[at - step]) / pivot;
    }
    for (int i = n - 2; i >= 0; i--)
        x[i * step + system] -= factors[i * step + system] * x[(i + 1) * step + system];
}
