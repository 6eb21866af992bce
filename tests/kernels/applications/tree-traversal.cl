// A ray tracer's walk: each work-item descends a tree of bounding intervals with a private stack of structures.
// Node n has the children 2n and 2n + 1, and the 32 leaves each hold one point.
//! global 70
//! arg bounds: float[128] = i < 2 ? 0 : 3 * (((i / 2 + i % 2) << 5 - long(floor(log(i / 2 + 0.5) / log(2)))) - 32 - i % 2)
//! arg hits: int[140]
//! expect hits = sum(k, 32, abs(3 * k - 1.5 * (i / 2)) <= i / 2 % 9), sum(k, 32, k * (abs(3 * k - 1.5 * (i / 2)) <= i / 2 % 9))
typedef struct { ushort node; uchar depth; float nearest; } Entry;

kernel void test(global const float2 *bounds, global int2 *hits) {
    int me = get_global_id(0), top = 0;
    float centre = 1.5f * me, radius = me % 9;
    Entry stack[8];
    int2 found = 0;
    stack[top++] = (Entry){1, 0, 0.0f};
    while (top) {
        Entry entry = stack[--top];
        if (entry.nearest > radius)
            continue;
        if (entry.depth == 5) {
            found += (int2)(1, entry.node - 32);
            continue;
        }
        for (int child = 2 * entry.node; child < 2 * entry.node + 2; child++)
            stack[top++] = (Entry){child, entry.depth + 1, fabs(clamp(centre, bounds[child].x, bounds[child].y) - centre)};
    }
    hits[me] = found;
}
