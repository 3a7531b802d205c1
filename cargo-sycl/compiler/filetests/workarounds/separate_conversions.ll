; The bits of one conversion's result are mixed with an opaque zero before they are converted again.
; Device test: language::floats::the_bits_of_a_converted_boolean_are_widened
; RUN: workaround<SEPARATE_CONVERSIONS>
; CHECK: ; nvptx
; CHECK: %rd, %rd, 62;
; CHECK: ; spirv-vulkan
; CHECK: +% = OpBitwiseXor
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %is_seven = icmp eq i32 %x, 7
  %float = uitofp i1 %is_seven to float
  %bits = bitcast float %float to i32
  %wide = zext i32 %bits to i64
  store i64 %wide, ptr %data, align 8
  ret void
}
