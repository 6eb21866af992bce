use cruller_core::program::{Access, ArgumentKind, ImageKind};

use super::*;

fn text_request(text: &str) -> Request<'_> {
    request("", &[(Language::Llvm, text.as_bytes())])
}

const SPIR: &str = r#"
target triple = "spir-unknown-unknown"
declare spir_func i32 @_Z13get_global_idj(i32)
declare spir_func <4 x float> @_Z11read_imagef11ocl_image1d11ocl_sampleri(ptr addrspace(1), i32, i32)
define spir_kernel void @inner(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out) {
  %id = call spir_func i32 @_Z13get_global_idj(i32 0)
  %pixel = call spir_func <4 x float> @_Z11read_imagef11ocl_image1d11ocl_sampleri(ptr addrspace(1) %image, i32 %sampler, i32 %id)
  store <4 x float> %pixel, ptr addrspace(1) %out
  ret void
}
define spir_kernel void @outer(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out) {
  call spir_kernel void @inner(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out)
  ret void
}
!opencl.kernels = !{!0, !1}
!0 = !{ptr @inner, !2, !3}
!1 = !{ptr @outer, !2, !3, !4}
!2 = !{!"kernel_arg_type", !"image1d_t", !"sampler_t", !"float4*"}
!3 = !{!"kernel_arg_access_qual", !"read_only", !"none", !"none"}
!4 = !{!"reqd_work_group_size", i32 8, i32 1, i32 1}
"#;

#[test]
fn spir_kernels_get_todays_signatures() {
    listing(&text_request(SPIR));
    let mut kernels = compiled(&text_request(SPIR)).kernels;
    kernels.sort_by_key(|kernel| kernel.name.clone());
    assert_eq!(kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>(), ["inner", "outer"]);
    for kernel in &kernels {
        let [image, sampler, out] = &kernel.arguments[..] else { panic!("{kernel:?}") };
        assert_eq!(image.kind, ArgumentKind::Image(ImageKind::Line, Access::Read));
        assert_eq!((sampler.kind, sampler.size, out.offset), (ArgumentKind::Sampler, 8, 16));
        assert!(kernel.uniform_groups);
    }
    assert_eq!(kernels[1].required_group_size, Some([8, 1, 1]));
}

#[test]
fn a_32_bit_object_links_with_source_that_has_a_wider_size_t() {
    let object = "target triple = \"spir\"\ndefine spir_func i32 @next(i32 %n) {\n %m = add i32 %n, 1\n ret i32 %m\n}";
    let source = "size_t next(size_t); kernel void k(global ulong *out) { *out = next(*out); }";
    let linked = listing(&request("", &[(Language::OpenClC, source.as_bytes()), (Language::Llvm, object.as_bytes())]));
    assert!(linked.contains("call spir_func i32 @next(i32"), "{linked}");
}

#[test]
fn a_32_bit_module_whose_data_holds_pointers_is_refused() {
    let text = "target triple = \"spir\"
        define spir_kernel void @walk(ptr addrspace(1) %list) {
          %value = getelementptr { ptr addrspace(1), i32 }, ptr addrspace(1) %list, i32 0, i32 1
          store i32 0, ptr addrspace(1) %value
          ret void
        }";
    assert_refused(&text_request(text), &["32-bit", "'walk'"]);
    listing(&text_request(&text.replace("\"spir\"", "\"spir64\"")));
}

#[test]
fn target_types_become_pointers() {
    let text = r#"target triple = "spir64"
        declare spir_func i32 @_Z15get_image_width14ocl_image2d_ro(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0))
        define spir_kernel void @k(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %image) {
          %events = alloca [2 x target("spirv.Event")]
          store target("spirv.Event") zeroinitializer, ptr %events
          %width = call spir_func i32 @_Z15get_image_width14ocl_image2d_ro(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %image)
          ret void
        }"#;
    let converted = listing(&text_request(text));
    assert!(!converted.contains("target(") && converted.contains("@k(ptr addrspace(1) %image)"), "{converted}");
}

#[test]
fn bad_ir_is_refused_with_the_reason() {
    assert_refused(&text_request("define void @f() { nonsense }"), &["input.ll:1:20"]);
    assert_refused(&text_request("target triple = \"x86_64-pc-linux\""), &["'x86_64-pc-linux'"]);
    assert_refused(
        &text_request("define i32 @f() {\n %a = add i32 %b, 1\n %b = add i32 %a, 1\n ret i32 %b\n}"),
        &["dominate"],
    );
    let bitcode = compiled(&source_request("kernel void k() {}", "")).ir;
    assert_refused(
        &request("", &[(Language::Llvm, &bitcode[..bitcode.len() / 8 * 4])]),
        &["cannot read the LLVM bitcode"],
    );
}
