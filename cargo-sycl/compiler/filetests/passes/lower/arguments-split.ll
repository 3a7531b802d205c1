; Loads at constant offsets in the arguments become reads of launch words, which follow the 80-byte header. The
; kernel loses its parameter.
; RUN: split-arguments llvm<instsimplify>
; CHECK: define void @main_kernel()
; CHECK-NOT: load
; CHECK: @sycl.launch_word(i32 80)
; CHECK: @sycl.launch_word(i32 88)
; CHECK: lshr i64
; CHECK: bitcast i32
; CHECK-NOT: load
declare void @use(i64, float)

define void @main_kernel(ptr %arguments) {
entry:
  %length = load i64, ptr %arguments
  %field = getelementptr i8, ptr %arguments, i64 12
  %scale = load float, ptr %field
  call void @use(i64 %length, float %scale)
  ret void
}
