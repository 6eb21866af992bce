//! Pixel formats: what a write stores, and what a read, a filter and the border give back.

use cruller_tests::{Cl, raw::*};

use super::in_quick_and_fitted_code;

const SOURCE: &str = "
    constant sampler_t smooth = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    kernel void put(write_only image2d_t image) { write_imagef(image, (int2)(0), (float4)(0.2f, 1, -1, 0.6f)); }
    kernel void get(read_only image2d_t image, global float4 *out) {
        out[0] = read_imagef(image, (int2)(0));
        out[1] = read_imagef(image, smooth, (float2)(-5, 0.5f));
        out[2] = read_imagef(image, smooth, (float2)(0.75f, 0.5f));
    }";

/// A format, the bytes that `put` stores in it, the colour that they stand for, and the border's alpha.
type Case = (cl_channel_order, cl_channel_type, &'static [u8], [f32; 4], f32);

const CASES: &[Case] = &[
    (CL_RGBA, CL_UNORM_INT8, &[51, 255, 0, 153], [0.2, 1.0, 0.0, 0.6], 0.0),
    (CL_BGRA, CL_UNORM_INT8, &[0, 255, 51, 153], [0.2, 1.0, 0.0, 0.6], 0.0),
    (CL_ARGB, CL_UNORM_INT8, &[153, 51, 255, 0], [0.2, 1.0, 0.0, 0.6], 0.0),
    (CL_RGBA, CL_SNORM_INT8, &[25, 127, 0x81, 76], [25.0 / 127.0, 1.0, -1.0, 76.0 / 127.0], 0.0),
    (CL_R, CL_UNORM_INT8, &[51], [0.2, 0.0, 0.0, 1.0], 1.0),
    (CL_A, CL_UNORM_INT16, &[0x99, 0x99], [0.0, 0.0, 0.0, 0.6], 0.0),
    (CL_RG, CL_UNORM_INT16, &[0x33, 0x33, 0xff, 0xff], [0.2, 1.0, 0.0, 1.0], 1.0),
    (CL_LUMINANCE, CL_FLOAT, &0.2f32.to_le_bytes(), [0.2, 0.2, 0.2, 1.0], 1.0),
    (CL_INTENSITY, CL_UNORM_INT8, &[51], [0.2; 4], 0.0),
    (CL_RGBA, CL_HALF_FLOAT, &[0x66, 0x32, 0, 0x3c, 0, 0xbc, 0xcd, 0x38], [0.199_951, 1.0, -1.0, 0.600_098], 0.0),
    (CL_RGB, CL_UNORM_SHORT_565, &(6u16 << 11 | 63 << 5).to_le_bytes(), [6.0 / 31.0, 1.0, 0.0, 1.0], 1.0),
    (CL_sRGBA, CL_UNORM_INT8, &[124, 255, 0, 153], [0.201_556, 1.0, 0.0, 0.6], 0.0),
];

#[test]
fn formats_are_written_read_and_filtered() {
    in_quick_and_fitted_code(|| {
        let cl = Cl::new();
        let (program, output) = (cl.build(SOURCE, ""), cl.buffer(&[0f32; 12]));
        for &(order, data_type, bytes, colour, border_alpha) in CASES {
            let image = cl.image(order, data_type, &[1, 1], &vec![0xcdu8; bytes.len()]).unwrap();
            cl.run(&program.kernel("put"), &[&image], &[1], &[]);
            assert_eq!(cl.read_image::<u8>(&image), bytes, "{order:#x} {data_type:#x}");

            cl.run(&program.kernel("get"), &[&image, &output], &[1], &[]);
            let border = [0.0, 0.0, 0.0, border_alpha];
            let blend = [0, 1, 2, 3].map(|channel| 0.75 * colour[channel] + 0.25 * border[channel]);
            let (results, expected) = (cl.read::<f32>(&output), [colour, border, blend].concat());
            let is_close = results.iter().zip(&expected).all(|(result, expected)| (result - expected).abs() < 1e-5);
            assert!(is_close, "{order:#x} {data_type:#x}: {results:?} is not {expected:?}");
        }
    });
}
