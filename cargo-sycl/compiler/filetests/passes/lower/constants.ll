; Constants are packed into one block, whose address is in the launch header. A pointer between two of them becomes an
; offset and a relocation. Work-group memory stays a global.
; RUN: constants
; CHECK: constants: [97, 98, 99, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0], relocations: [8]
; CHECK-NOT: @text
; CHECK: @sycl_local_memory = external
; CHECK: @sycl.launch_word(i32 56)
; CHECK: i64 8
; CHECK-NOT: @pointer
@text = internal constant [3 x i8] c"abc"
@pointer = internal constant ptr getelementptr (i8, ptr @text, i64 1)
@sycl_local_memory = external addrspace(3) global [0 x i8]

define void @main_kernel() {
entry:
  %address = load ptr, ptr @pointer
  %character = load i8, ptr %address
  store i8 %character, ptr addrspace(3) @sycl_local_memory
  ret void
}
