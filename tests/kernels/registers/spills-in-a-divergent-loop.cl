// 160 values live through a loop that work-items leave one by one: more than a GPU thread has registers for.
//! global 40
//! arg in: uint[200] = 7 * i + 3
//! arg out: uint[40]
//! expect out = uint(sum(k, 160, (k + 1) * fold(j, i % 5, v, in[i + k], uint((j + k) % 2 ? 3 * v + j : v ^ in[k]))))
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define ALL(f) TEN(f, ) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4) TEN(f, 5) TEN(f, 6) TEN(f, 7) \
    TEN(f, 8) TEN(f, 9) TEN(f, 10) TEN(f, 11) TEN(f, 12) TEN(f, 13) TEN(f, 14) TEN(f, 15)
#define LOAD(k) uint v##k = in[me + k];
#define STEP(k) v##k = (j + k) % 2 ? 3 * v##k + j : v##k ^ in[k];
#define ADD(k) total += (k + 1) * v##k;

kernel void test(global const uint *in, global uint *out) {
    uint me = get_global_id(0), total = 0;
    ALL(LOAD)
    for (uint j = 0; j < me % 5; j++) {
        ALL(STEP)
    }
    ALL(ADD)
    out[me] = total;
}
