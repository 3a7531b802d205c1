; A block of constant size becomes a variable, even in a loop. One that the next iteration still reads does not, and
; nor does one that is passed to a function.
; RUN: promote
; CHECK: alloca [40 x i8]
; CHECK-NOT: heap_allocate(i64 40
; CHECK: @sycl.heap_allocate(i64 48
; CHECK: @sycl.heap_allocate(i64 56
; CHECK-NOT: i64 40)
declare void @keep(ptr)

define void @main_kernel(ptr %arguments) {
entry:
  %at = load i64, ptr %arguments
  br label %loop
loop:
  %last = phi ptr [ %arguments, %entry ], [ %carried, %loop ]
  %local = call ptr @sycl.heap_allocate(i64 40, i64 8)
  %carried = call ptr @sycl.heap_allocate(i64 48, i64 8)
  %passed = call ptr @sycl.heap_allocate(i64 56, i64 8)
  %element = getelementptr i8, ptr %local, i64 %at
  store i8 1, ptr %element
  call void @keep(ptr %passed)
  %first = load i8, ptr %local
  store i8 %first, ptr %carried
  call void @sycl.heap_release(ptr %local, i64 40)
  %more = load i1, ptr %last
  br i1 %more, label %loop, label %end
end:
  ret void
}
