// A training step that scales each gradient's running mean by the root of its running mean square.
__kernel void adam(__global float *weights, __global float *means, __global float *squares,
                   __global const float *gradients, float rate, int step)
{
    size_t i = get_global_id(0);
    float gradient = gradients[i];
    means[i] = 0.9f * means[i] + 0.1f * gradient;
    squares[i] = 0.999f * squares[i] + 0.001f * gradient * gradient;
    float mean = means[i] / (1 - pown(0.9f, step)), square = squares[i] / (1 - pown(0.999f, step));
    weights[i] -= rate * mean / (sqrt(square) + 1e-8f);
}
