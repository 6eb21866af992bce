; Two kernels in the dialect of AMD's front end: one described as for its CPU runtime, and one as for its GPUs.
target triple = "x86_64-pc-linux-amdopencl"

%pair = type { i16, i16 }
%entry = type <{ i32, i32, i32, ptr addrspace(2) }>

@pair = internal addrspace(2) constant [5 x i8] c"pair\00"
@pair.type = internal addrspace(2) constant [12 x i8] c"struct pair\00"
@data = internal addrspace(2) constant [5 x i8] c"data\00"
@data.type = internal addrspace(2) constant [5 x i8] c"int*\00"
@__OpenCL_numbers_metadata = global <{ i64, i64, <{ i64, i64, i64 }>, <{ i64, i64, i64 }>, [8 x %entry] }> <{
  i64 0, i64 0, <{ i64, i64, i64 }> <{ i64 4, i64 1, i64 1 }>, <{ i64, i64, i64 }> zeroinitializer, [8 x %entry] [
    %entry <{ i32 40, i32 0, i32 0, ptr addrspace(2) @pair }>,
    %entry <{ i32 2, i32 0, i32 0, ptr addrspace(2) @pair }>,
    %entry <{ i32 2, i32 0, i32 0, ptr addrspace(2) @pair }>,
    %entry <{ i32 0, i32 0, i32 0, ptr addrspace(2) @pair }>,
    %entry <{ i32 0, i32 0, i32 0, ptr addrspace(2) @pair.type }>,
    %entry <{ i32 7, i32 3, i32 0, ptr addrspace(2) @data }>,
    %entry <{ i32 0, i32 0, i32 0, ptr addrspace(2) @data.type }>,
    %entry zeroinitializer] }>
@numbers_cllocal_row = internal addrspace(3) global [4 x i32] zeroinitializer, align 4

define void @__OpenCL_numbers_kernel(ptr byval(%pair) %pair, ptr addrspace(1) %data) {
  %id = call i64 @get_local_id(i32 0)
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  %number = load i32, ptr addrspace(1) %own
  %larger = call i32 @__max_u32(i32 %number, i32 6)
  %slot = getelementptr i32, ptr addrspace(3) @numbers_cllocal_row, i64 %id
  store i32 %larger, ptr addrspace(3) %slot
  call void @barrier(i32 0, i32 3)
  %row = call <4 x i32> @__vload4_li32(i64 0, ptr addrspace(3) @numbers_cllocal_row)
  %reversed = call <4 x i32> @__shuffle_4i324u32(<4 x i32> %row, <4 x i32> <i32 3, i32 2, i32 1, i32 0>)
  call void @__vstore4_gi32(<4 x i32> %reversed, i64 0, ptr addrspace(1) %data)
  %count = getelementptr i32, ptr addrspace(1) %data, i64 4
  call i32 @__atomic_inc_gi32(ptr addrspace(1) %count)

  %halves = load <2 x i16>, ptr %pair, align 2
  %both = call <2 x float> @__convert_float2_2i16(<2 x i16> %halves)
  %real = call float @__dot_2f32(<2 x float> %both, <2 x float> <float 1.0, float 1.0>)
  %whole = call i32 @__convert_int_sat_rte_f32(float %real)
  %sum = getelementptr i32, ptr addrspace(1) %data, i64 5
  store i32 %whole, ptr addrspace(1) %sum
  %exponent = getelementptr i32, ptr addrspace(1) %data, i64 6
  call float @__frexp_gf32i32(float 32.0, ptr addrspace(1) %exponent)
  %joined = call i16 @__upsample_i8(i8 0, i8 -1)
  %wide = sext i16 %joined to i32
  %last = getelementptr i32, ptr addrspace(1) %data, i64 7
  store i32 %wide, ptr addrspace(1) %last
  ret void
}

define void @__OpenCL_numbers_stub(ptr %arguments) {
  ret void
}

@from = internal addrspace(2) constant [5 x i8] c"from\00"
@to = internal addrspace(2) constant [3 x i8] c"to\00"
@given = internal addrspace(2) constant [6 x i8] c"given\00"
@image.type = internal addrspace(2) constant [10 x i8] c"image2d_t\00"
@given.type = internal addrspace(2) constant [6 x i8] c"way_t\00"
@seen.type = internal addrspace(2) constant [7 x i8] c"float*\00"
@sgv = internal addrspace(2) constant [26 x i8] c"RWG1,1,1WGH1,1,1VTHfloat4\00"
@llvm.image.annotations.__OpenCL_pixels_kernel = global [2 x <{ ptr, i32 }>] [
  <{ ptr, i32 }> <{ ptr addrspacecast (ptr addrspace(2) @from to ptr), i32 1 }>,
  <{ ptr, i32 }> <{ ptr addrspacecast (ptr addrspace(2) @to to ptr), i32 2 }>], section "llvm.metadata"
@llvm.sampler.annotations.__OpenCL_pixels_kernel = global [1 x ptr] [
  ptr addrspacecast (ptr addrspace(2) @given to ptr)], section "llvm.metadata"
@llvm.argtypename.annotations.__OpenCL_pixels_kernel = global [4 x ptr] [
  ptr addrspacecast (ptr addrspace(2) @image.type to ptr), ptr addrspacecast (ptr addrspace(2) @image.type to ptr),
  ptr addrspacecast (ptr addrspace(2) @given.type to ptr), ptr addrspacecast (ptr addrspace(2) @seen.type to ptr)], section "llvm.metadata"
@lvgv = internal constant [0 x ptr] zeroinitializer
@llvm.global.annotations = appending global [1 x { ptr, ptr, ptr }] [
  { ptr, ptr, ptr } { ptr @__OpenCL_pixels_kernel, ptr addrspacecast (ptr addrspace(2) @sgv to ptr), ptr @lvgv }], section "llvm.metadata"
; CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE.
@edge = addrspace(2) constant i32 u0x14

define <4 x float> @past_the_end(ptr addrspace(1) %image, i32 %sampler) {
  %sampler.addr = alloca i32
  store i32 %sampler, ptr %sampler.addr
  %width = call i32 @__get_image_width_image2d(ptr addrspace(1) %image)
  %place = insertelement <2 x i32> zeroinitializer, i32 %width, i32 0
  %bits = load i32, ptr %sampler.addr
  %pixel = call <4 x float> @__read_imagef_image2d2i32(ptr addrspace(1) %image, i32 %bits, <2 x i32> %place)
  ret <4 x float> %pixel
}

define void @__OpenCL_pixels_kernel(ptr addrspace(1) %from, ptr addrspace(1) %to, i32 %given, ptr addrspace(1) %seen) {
  %first = call <4 x float> @past_the_end(ptr addrspace(1) %from, i32 %given)
  %edge = load i32, ptr addrspace(2) @edge
  %second = call <4 x float> @past_the_end(ptr addrspace(1) %from, i32 %edge)
  ; CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP.
  %third = call <4 x float> @past_the_end(ptr addrspace(1) %from, i32 u0x16)
  %two = shufflevector <4 x float> %first, <4 x float> %second, <4 x i32> <i32 0, i32 4, i32 0, i32 0>
  %reds = shufflevector <4 x float> %two, <4 x float> %third, <3 x i32> <i32 0, i32 1, i32 4>
  call void @__vstore3_gf32(<3 x float> %reds, i64 0, ptr addrspace(1) %seen)
  call void @__write_imagef_image2d(ptr addrspace(1) %to, <2 x i32> <i32 1, i32 0>, <4 x float> %first)
  ret void
}

declare i64 @get_local_id(i32)
declare void @barrier(i32, i32)
declare i32 @__max_u32(i32, i32)
declare <4 x i32> @__vload4_li32(i64, ptr addrspace(3))
declare <4 x i32> @__shuffle_4i324u32(<4 x i32>, <4 x i32>)
declare void @__vstore4_gi32(<4 x i32>, i64, ptr addrspace(1))
declare void @__vstore3_gf32(<3 x float>, i64, ptr addrspace(1))
declare i32 @__atomic_inc_gi32(ptr addrspace(1))
declare <2 x float> @__convert_float2_2i16(<2 x i16>)
declare float @__dot_2f32(<2 x float>, <2 x float>)
declare i32 @__convert_int_sat_rte_f32(float)
declare float @__frexp_gf32i32(float, ptr addrspace(1))
declare i16 @__upsample_i8(i8, i8)
declare i32 @__get_image_width_image2d(ptr addrspace(1))
declare <4 x float> @__read_imagef_image2d2i32(ptr addrspace(1), i32, <2 x i32>)
declare void @__write_imagef_image2d(ptr addrspace(1), <2 x i32>, <4 x float>)
