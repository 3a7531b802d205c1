; A kernel that asks for matrix units for `bf16` gets `wmma` on factors of four registers, and the target that has it.
; RUN: compile<nvptx>
; CHECK: .target sm_80
; CHECK: wmma.load.a.sync.aligned.row.m16n16k16.shared.bf16
; CHECK: wmma.mma.sync.aligned.row.row.m16n16k16.f32.bf16.bf16.f32
define void @main_kernel(ptr %arguments) {
entry:
  %has_units = call i1 @sycl.has_bf16_matrix_units()
  br i1 %has_units, label %product, label %exit

product:
  %tile = call ptr @sycl.local_address(i64 0)
  %factor = addrspacecast ptr %tile to ptr addrspace(3)
  %a = call i32 @sycl.matrix_load(ptr addrspace(3) %factor, i32 16, i1 false, i32 0)
  %w = call i32 @sycl.matrix_word(i32 %a, i32 3)
  %c = call i32 @sycl.matrix_multiply_add(
    i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w,
    i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w, i32 %w,
    i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0,
    i32 0, i32 0)
  %sum = call i32 @sycl.matrix_word(i32 %c, i32 7)
  store i32 %sum, ptr %tile
  br label %exit

exit:
  ret void
}
