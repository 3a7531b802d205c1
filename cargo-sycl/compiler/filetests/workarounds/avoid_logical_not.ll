; The negation of a boolean is a comparison with `true`.
; RUN: workaround<AVOID_LOGICAL_NOT>
; CHECK: ; spirv-kernel
; CHECK: -% = OpLogicalNot
; CHECK: +% = OpLogicalNotEqual
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %lane = call i32 @sycl.lane()
  br label %loop

loop:
  %x = load volatile i32, ptr %element
  %is_found = icmp eq i32 %x, %lane
  br i1 %is_found, label %loop, label %exit

exit:
  ret void
}
