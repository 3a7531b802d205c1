; A memcpy from a writable buffer whose bytes reach a branch becomes frozen loads. A read-only buffer cannot race.
; RUN: races
; CHECK-NOT: memcpy
; CHECK: freeze i32
; CHECK: freeze i32
; CHECK-NOT: memcpy
; CHECK-NOT: freeze
; CHECK: icmp ult i32 %value, %limit
define i1 @main_kernel(ptr %arguments) {
entry:
  %copy = alloca [2 x i32]
  %writable = call ptr @sycl.global_address(i64 256)
  %read_only = call ptr @sycl.read_only_address(i64 512, i64 4096)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %writable, i64 8, i1 false)
  %value = load i32, ptr %copy
  %limit = load i32, ptr %read_only
  %is_below = icmp ult i32 %value, %limit
  ret i1 %is_below
}
