; The -0 of a choice between -1 and -0 is made from an opaque zero.
; Device test: language::floats::a_choice_of_one_or_zero_is_negated_to_minus_zero
; RUN: workaround<HIDE_SIGNED_ZEROS>
; CHECK: ; nvptx
; CHECK: 0fBF800000, 0f80000000
; CHECK: 0fBF800000, %r, %p;
; CHECK: ; spirv-vulkan
; CHECK: -% = OpConstant  %  -0
; CHECK: +% = OpBitwiseXor
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %is_seven = icmp eq i32 %x, 7
  %result = select i1 %is_seven, float -1.0, float -0.0
  store float %result, ptr %data
  ret void
}
