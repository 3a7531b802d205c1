; A specialised value that is read from the arguments becomes a specialisation constant. A computed one stays an
; ordinary value.
; RUN: optimise
; CHECK: specialised: [8]
; CHECK: @sycl.specialised_constant(i32 0)
; CHECK-NOT: @sycl.specialised
; CHECK: i64 %square)
declare void @use(i64, i64)

define void @main_kernel(ptr %arguments) {
entry:
  %field = getelementptr i8, ptr %arguments, i64 8
  %word = load i32, ptr %field
  %width = zext i32 %word to i64
  %constant = call i64 @sycl.specialised(i64 %width)
  %square = mul i64 %width, %width
  %computed = call i64 @sycl.specialised(i64 %square)
  call void @use(i64 %constant, i64 %computed)
  ret void
}
