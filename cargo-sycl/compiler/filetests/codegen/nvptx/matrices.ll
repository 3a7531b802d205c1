; A product of two 16 by 16 joint matrices becomes `wmma` instructions on fragments of eight registers.
; RUN: compile<nvptx>
; CHECK: wmma.load.a.sync.aligned.row.m16n16k16.shared.f16
; CHECK: wmma.load.b.sync.aligned.row.m16n16k16.shared.f16
; CHECK: wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32
; CHECK: wmma.store.d.sync.aligned.row.m16n16k16.global.f32
define void @main_kernel(ptr %arguments) {
entry:
  %has_units = call i1 @sycl.has_matrix_units()
  br i1 %has_units, label %product, label %exit

product:
  %output.handle = load i64, ptr %arguments, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %tile.field = getelementptr i8, ptr %arguments, i64 8
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %factor = addrspacecast ptr %tile to ptr addrspace(3)
  %to = addrspacecast ptr %output to ptr addrspace(1)
  %a = call i32 @sycl.matrix_load(ptr addrspace(3) %factor, i32 16, i1 false, i32 0)
  %a0 = call i32 @sycl.matrix_word(i32 %a, i32 0)
  %a1 = call i32 @sycl.matrix_word(i32 %a, i32 1)
  %a2 = call i32 @sycl.matrix_word(i32 %a, i32 2)
  %a3 = call i32 @sycl.matrix_word(i32 %a, i32 3)
  %a4 = call i32 @sycl.matrix_word(i32 %a, i32 4)
  %a5 = call i32 @sycl.matrix_word(i32 %a, i32 5)
  %a6 = call i32 @sycl.matrix_word(i32 %a, i32 6)
  %a7 = call i32 @sycl.matrix_word(i32 %a, i32 7)
  %b = call i32 @sycl.matrix_load(ptr addrspace(3) %factor, i32 16, i1 true, i32 0)
  %b0 = call i32 @sycl.matrix_word(i32 %b, i32 0)
  %b1 = call i32 @sycl.matrix_word(i32 %b, i32 1)
  %b2 = call i32 @sycl.matrix_word(i32 %b, i32 2)
  %b3 = call i32 @sycl.matrix_word(i32 %b, i32 3)
  %b4 = call i32 @sycl.matrix_word(i32 %b, i32 4)
  %b5 = call i32 @sycl.matrix_word(i32 %b, i32 5)
  %b6 = call i32 @sycl.matrix_word(i32 %b, i32 6)
  %b7 = call i32 @sycl.matrix_word(i32 %b, i32 7)
  %c = call i32 @sycl.matrix_multiply_add(
    i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %a4, i32 %a5, i32 %a6, i32 %a7,
    i32 %b0, i32 %b1, i32 %b2, i32 %b3, i32 %b4, i32 %b5, i32 %b6, i32 %b7,
    i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0,
    i32 0, i32 0)
  %c0 = call i32 @sycl.matrix_word(i32 %c, i32 0)
  %c1 = call i32 @sycl.matrix_word(i32 %c, i32 1)
  %c2 = call i32 @sycl.matrix_word(i32 %c, i32 2)
  %c3 = call i32 @sycl.matrix_word(i32 %c, i32 3)
  %c4 = call i32 @sycl.matrix_word(i32 %c, i32 4)
  %c5 = call i32 @sycl.matrix_word(i32 %c, i32 5)
  %c6 = call i32 @sycl.matrix_word(i32 %c, i32 6)
  %c7 = call i32 @sycl.matrix_word(i32 %c, i32 7)
  call void @sycl.matrix_store(ptr addrspace(1) %to, i32 16,
    i32 %c0, i32 %c1, i32 %c2, i32 %c3, i32 %c4, i32 %c5, i32 %c6, i32 %c7)
  br label %exit

exit:
  ret void
}
