; An absolute value becomes `max(x, -x)`. On Vulkan the zero of the negation is opaque. The `true` is for LLVM 23,
; which selects PTX's `abs` only where the least integer is poison.
; Device test: language::integers::the_least_integer_is_its_own_absolute_value
; RUN: workaround<ABS_AS_MAX>
; CHECK: ; nvptx
; CHECK: { .reg .b32 a; neg.s32 a, %r; max.s32
; CHECK: ; spirv-vulkan
; CHECK: -% = OpExtInst  %  % SAbs
; CHECK: +% = OpExtInst  %  % SMax
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %absolute = call i32 @llvm.abs.i32(i32 %x, i1 true)
  store i32 %absolute, ptr %data
  ret void
}
