; Two checks share a failure block, but must vote at different barriers. Each gets a clone of the block, whose uses
; refer to the cloned definitions.
; RUN: failures<nvptx> drop-prologue
; CHECK: barriers: Fallible
; CHECK-NOT: %reported
; CHECK: zext i32 %id to i64
; CHECK: atomicrmw xchg
; CHECK: zext i32 %id to i64
; CHECK: atomicrmw xchg
define void @main_kernel() {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %first_ok = icmp ne i32 %id, 3
  br i1 %first_ok, label %first, label %fail
first:
  call void @sycl.checked_barrier(i32 0)
  %second_ok = icmp ne i32 %id, 5
  br i1 %second_ok, label %second, label %fail
second:
  call void @sycl.checked_barrier(i32 0)
  ret void
fail:
  %reported = zext i32 %id to i64
  call void @sycl.failure_value(i32 0, i64 %reported)
  call void @sycl.fail(i32 1)
  unreachable
}
