; The conversions that LLVM calls where the processor has no instruction for them. All round to nearest even.

define hidden float @__extendhfsf2(half %value) nounwind {
  %narrow = bitcast half %value to i16
  %bits = sext i16 %narrow to i32
  %sign = and i32 %bits, u0x80000000
  %magnitude = and i32 %bits, u0x7fff
  %placed = shl i32 %magnitude, 13
  ; Multiplying by 2^112 corrects the exponent's bias, and normalises subnormals.
  %small = bitcast i32 %placed to float
  %scaled = fmul float %small, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %placed, u0x7f800000
  %is.special = icmp uge i32 %magnitude, u0x7c00
  %unsigned = select i1 %is.special, i32 %special, i32 %finite
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define hidden half @__truncsfhf2(float %value) nounwind {
  %bits = bitcast float %value to i32
  %top = lshr i32 %bits, 16
  %sign = and i32 %top, u0x8000
  %magnitude = and i32 %bits, u0x7fffffff
  ; Adding 0.5 rounds to the spacing of half's subnormals.
  %absolute = bitcast i32 %magnitude to float
  %shifted = fadd float %absolute, 0.5
  %shifted.bits = bitcast float %shifted to i32
  %subnormal = sub i32 %shifted.bits, u0x3f000000
  ; Just under half a unit, and the lowest kept bit, carry exactly when rounding goes up.
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %rebiased = sub i32 %magnitude, u0x37fff001
  %rounded = add i32 %rebiased, %odd
  %normal = lshr i32 %rounded, 13
  %is.subnormal = icmp ult i32 %magnitude, u0x38800000
  %finite = select i1 %is.subnormal, i32 %subnormal, i32 %normal
  %is.nan = icmp ugt i32 %magnitude, u0x7f800000
  %special = select i1 %is.nan, i32 u0x7e00, i32 u0x7c00
  %is.special = icmp uge i32 %magnitude, u0x47800000
  %unsigned = select i1 %is.special, i32 %special, i32 %finite
  %signed = or i32 %unsigned, %sign
  %narrow = trunc i32 %signed to i16
  %result = bitcast i16 %narrow to half
  ret half %result
}

; By way of a float rounded to odd, so that the second rounding is as good as the only one.
define hidden half @__truncdfhf2(double %value) nounwind {
  %nearest = fptrunc double %value to float
  %back = fpext float %nearest to double
  %back.size = call double @llvm.fabs.f64(double %back)
  %value.size = call double @llvm.fabs.f64(double %value)
  %overshoots = fcmp ogt double %back.size, %value.size
  %is.inexact = fcmp one double %back, %value
  %bits = bitcast float %nearest to i32
  %step = zext i1 %overshoots to i32
  %truncated = sub i32 %bits, %step
  %sticky = zext i1 %is.inexact to i32
  %odd.bits = or i32 %truncated, %sticky
  %odd = bitcast i32 %odd.bits to float
  %result = call half @__truncsfhf2(float %odd)
  ret half %result
}

declare double @llvm.fabs.f64(double)
