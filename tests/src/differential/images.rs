//! Reads from two images that nothing writes, and writes to each work-item's own pixel of a third.

use super::expression::Scope;
use super::kernel::Generator;
use super::tree::Node;

pub const PARAMETERS: [&str; 3] =
    ["read_only image2d_t numbers", "read_only image2d_t colours", "write_only image2d_t canvas"];

impl Generator {
    /// The `arg` lines of [`PARAMETERS`].
    pub fn image_arguments(&mut self) -> String {
        let (width, height) = (self.width, self.items / self.width);
        let [numbers, colours, canvas] = [(); 3].map(|()| self.pick(&["R", "RG", "RGBA", "RGBA"]));
        let [read, written] = [(); 2].map(|()| self.pick(&["UNSIGNED_INT8", "UNSIGNED_INT32"]));
        let real = self.pick(&["UNORM_INT8", "UNORM_INT16", "FLOAT"]);
        let size = self.pick(&[format!("{width}x{height}"), "7x5".into()]);
        format!(
            "//! arg numbers: image {numbers} {read} {size} = i * 2654435761 >> 9\n\
             //! arg colours: image {colours} {real} {size} = i * i * 37 % 50021\n\
             //! arg canvas: image {canvas} {written} {width}x{height} = i\n"
        )
    }

    pub fn image_statement(&mut self, scope: &Scope) -> Node {
        let at =
            self.pick(&["x, row", "x - 1, row + 1", "x + few, row", "row, x", "few, row - 2", "(char)$ % 9, $ & 7"]);
        let (edge, repeat) = (self.pick(&["CLAMP", "CLAMP_TO_EDGE"]), self.pick(&["REPEAT", "MIRRORED_REPEAT"]));
        let filter = self.pick(&["LINEAR", "LINEAR", "NEAREST"]);
        let blend = |sampler: String, scale: &str| {
            format!(
                "const sampler_t sampler = {sampler} | CLK_FILTER_{filter};\n\
                 reals = read_imagef(colours, sampler, convert_float2(at) * {scale} + 0.3f);\nOPEN(bits(dot(reals, reals)));"
            )
        };
        let access = match self.rng.u32(..6) {
            0..=2 => format!(
                "const sampler_t sampler = CLK_ADDRESS_{edge} | CLK_FILTER_NEAREST;\n\
                 quad += read_imageui(numbers, sampler, at);"
            ),
            3 if self.rng.bool() => blend(format!("CLK_ADDRESS_{edge}"), "0.9f"),
            3 => blend(format!("CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{repeat}"), "0.13f"),
            _ => "write_imageui(canvas, (int2)(x, row), quad ^ (uint)$);".into(),
        };
        self.fill(&format!("{{\nint2 at = (int2)({at});\n{access}\n}}\n"), scope, 1)
    }
}
