// A language model's product: blocks of 18 bytes, each a half scale and 32 weights of four bits, aligned only to 2.
// The scales are 0x3800 and 0x4000, which are a half and two.
//! global 37
//! arg blocks: uchar[1998] = i % 18 == 0 ? 0 : i % 18 == 1 ? (i / 18 % 2 ? 0x40 : 0x38) : i * 37
//! arg x: float[96] = i % 7 - 3
//! arg y: float[37]
//! expect y = sum(b, 3, ((3 * i + b) % 2 ? 2 : 0.5)
//!     * sum(k, 32, ((blocks[18 * (3 * i + b) + 2 + k % 16] >> k / 16 * 4 & 15) - 8) * x[32 * b + k]))
typedef struct { ushort scale; uchar weights[16]; } Block;

kernel void test(global const Block *blocks, global const float *x, global float *y) {
    float sum = 0;
    for (int index = 0; index < 3; index++) {
        global const Block *block = blocks + 3 * get_global_id(0) + index;
        uchar16 packed = vload16(0, block->weights);
        float16 products = (convert_float16(packed & (uchar)15) - 8) * vload16(2 * index, x)
                           + (convert_float16(packed >> (uchar)4) - 8) * vload16(2 * index + 1, x);
        float8 halved = products.lo + products.hi;
        sum += vload_half(0, (global const half *)&block->scale) * dot(halved.even + halved.odd, (float4)1);
    }
    y[get_global_id(0)] = sum;
}
