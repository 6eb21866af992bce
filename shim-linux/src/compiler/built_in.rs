//! The driver's own kernels, which copy and fill buffers and images.

use cruller_core::{
    compiler::Target,
    program::{Build, BuildOptions, Flag, Material},
};

use super::WorkingDirectory;

const MACROS: &str = include_str!("built_in.cl");

/// Each kernel that `target` has: its name, and the line of OpenCL C that defines it.
fn kernels(target: &Target) -> Vec<(String, String)> {
    let mut kernels = Vec::new();
    let mut add = |name: String, template: &str, arguments: &str| {
        let name = format!("cruller_{name}");
        let definition = format!("{template}({name}, {arguments})\n");
        kernels.push((name, definition));
    };
    for (size, element) in [(1, "uchar"), (4, "uint"), (16, "uint4")] {
        add(format!("copy_buffer_{size}"), "COPY_BUFFER", element);
        add(format!("copy_buffer_rect_{size}"), "COPY_BUFFER_RECT", element);
    }
    for (log, element) in ["uchar", "ushort", "uint", "uint2", "uint4", "uint8", "uint16", "ulong16"].iter().enumerate()
    {
        add(format!("fill_buffer_{}", 1 << log), "FILL_BUFFER", element);
    }
    let has_images = target.features.iter().any(|name| name == "__opencl_c_images");
    let writes_3d = has_images && target.extensions.iter().any(|name| name == "cl_khr_3d_image_writes");
    for (shape, axes, _) in [("2d", "xy", has_images), ("3d", "xyzw", writes_3d)].iter().filter(|shape| shape.2) {
        for (suffix, color) in [("f", "float4"), ("i", "int4"), ("ui", "uint4")] {
            let arguments = format!("image{shape}_t, {axes}, {suffix}, {color}");
            add(format!("copy_image{shape}_{suffix}"), "COPY_IMAGE", &arguments);
            add(format!("fill_image{shape}_{suffix}"), "FILL_IMAGE", &arguments);
        }
    }
    kernels
}

/// The kernels that a device offers. They are compiled on first use, so without a compiler there are none.
pub fn names(target: &Target) -> Vec<String> {
    kernels(target).into_iter().filter(|_| super::is_available()).map(|(name, _)| name).collect()
}

/// Builds those of `wanted` that `target` has, together with the source `more`.
pub fn build(target: &Target, wanted: &[&str], more: &str) -> Build {
    let mut source = [MACROS, more].concat();
    source
        .extend(kernels(target).into_iter().filter(|(name, _)| wanted.contains(&name.as_str())).map(|kernel| kernel.1));
    let mut options = BuildOptions::default();
    options.set(Flag::KernelArgInfo);
    WorkingDirectory::current()
        .build(target, &options, |builder| builder.build(Material::Source(source.as_bytes(), &[]), &options))
}
