; A debug build's test of a pointer's alignment is removed, and makes no failure site.
; RUN: simplify
; CHECK-NOT: site
; CHECK-NOT: ptrtoint
; CHECK: store i32 1, ptr %arguments
; CHECK-NOT: call
declare void @_RNvNtC4core9panicking36panic_misaligned_pointer_dereference(i64, i64, ptr) noreturn

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  %address = ptrtoint ptr %arguments to i64
  %low_bits = and i64 %address, 3
  %is_aligned = icmp eq i64 %low_bits, 0
  br i1 %is_aligned, label %access, label %panic
access:
  store i32 1, ptr %arguments
  ret void
panic:
  call void @_RNvNtC4core9panicking36panic_misaligned_pointer_dereference(i64 4, i64 %address, ptr null)
  unreachable
}
