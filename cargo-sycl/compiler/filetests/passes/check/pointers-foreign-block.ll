; A block whose address is shuffled gets its owner in its tag, and is checked where it is read. The other block is not.
; RUN: pointers
; CHECK: the heap of another work-item
; CHECK: call ptr @sycl.heap_allocate(i64 8
; CHECK-NOT: heap_owner
; CHECK: call ptr @sycl.heap_allocate(i64 16
; CHECK: @sycl.heap_owner()
; CHECK: @sycl.heap_owner()
; CHECK: %byte = load i8
define void @main_kernel(ptr %arguments) {
entry:
  %kept = call ptr @sycl.heap_allocate(i64 8, i64 8)
  store i8 1, ptr %kept
  %passed = call ptr @sycl.heap_allocate(i64 16, i64 8)
  %address = ptrtoint ptr %passed to i64
  %shifted = lshr i64 %address, 32
  %half = trunc i64 %shifted to i32
  %other = call i32 @sycl.shuffle_xor(i32 %half, i32 1)
  %wide = zext i32 %other to i64
  %high = shl i64 %wide, 32
  %received = inttoptr i64 %high to ptr
  %byte = load i8, ptr %received
  ret void
}
