// Monte Carlo paths of a price: normal steps by Box and Muller's method, with exp, log, sqrt and cos.
float next(uint *state)
{
    *state = *state * 1664525u + 1013904223u;
    return ((*state >> 8) + 1) * 0x1p-24f;
}

__kernel void price_paths(__global float *averages, int steps, float drift, float spread)
{
    uint state = get_global_id(0) * 2654435761u;
    float price = 1.0f, sum = 0.0f;
    for (int step = 0; step < steps; step++) {
        float radius = sqrt(-2.0f * log(next(&state)));
        price *= exp(drift + spread * radius * cos(2.0f * M_PI_F * next(&state)));
        sum += price;
    }
    averages[get_global_id(0)] = sum / steps;
}
