; The conversion from a half's bits is done in integers, with a product for the subnormals.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: half_to_float
; CHECK: uitofp i32
; CHECK: fmul float
; CHECK: , 13
; CHECK: bitcast i32
; CHECK-NOT: call
define float @main_kernel(i16 %bits) {
entry:
  %value = call float @sycl.half_to_float(i16 %bits)
  ret float %value
}
