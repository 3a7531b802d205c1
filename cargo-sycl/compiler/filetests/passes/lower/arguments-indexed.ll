; A load at a variable offset stays a load, from the copy of the arguments whose address is at offset 72 of the header.
; RUN: split-arguments
; CHECK: define void @main_kernel()
; CHECK: @sycl.launch_word(i32 72)
; CHECK-NOT: launch_word
; CHECK: load i32
declare void @use(i32)

define void @main_kernel(ptr %arguments) {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %element = getelementptr i32, ptr %arguments, i32 %id
  %value = load i32, ptr %element
  call void @use(i32 %value)
  ret void
}
