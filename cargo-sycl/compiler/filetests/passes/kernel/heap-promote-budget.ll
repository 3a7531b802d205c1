; Variables do not share memory as freed blocks do, so together they take no more than the heap would.
; RUN: promote
; CHECK: alloca [12000 x i8]
; CHECK-NOT: alloca
; CHECK: @sycl.heap_allocate(i64 12000
define void @main_kernel(ptr %arguments) {
entry:
  %at = load i64, ptr %arguments
  %first = call ptr @sycl.heap_allocate(i64 12000, i64 8)
  %in_first = getelementptr i8, ptr %first, i64 %at
  store i8 1, ptr %in_first
  %one = load i8, ptr %first
  call void @sycl.heap_release(ptr %first, i64 12000)
  %second = call ptr @sycl.heap_allocate(i64 12000, i64 8)
  %in_second = getelementptr i8, ptr %second, i64 %at
  store i8 %one, ptr %in_second
  %two = load i8, ptr %second
  call void @sycl.heap_release(ptr %second, i64 12000)
  store i8 %two, ptr %arguments
  ret void
}
