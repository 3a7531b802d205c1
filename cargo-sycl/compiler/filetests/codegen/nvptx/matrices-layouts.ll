; A layout that is a specialisation constant selects one of the instructions for each, and sums go to work-group memory.
; RUN: compile<nvptx>
; CHECK: wmma.load.a.sync.aligned.col.m16n16k16
; CHECK: @p wmma.load.b.sync.aligned.row.m16n16k16
; CHECK: @p wmma.load.b.sync.aligned.col.m16n16k16
; CHECK: bits, 1; @p wmma.mma.sync.aligned.col.row.m16n16k16
; CHECK: bits, 3; @p wmma.mma.sync.aligned.col.col.m16n16k16
; CHECK: wmma.store.d.sync.aligned.row.m16n16k16.shared.f32
define void @main_kernel(ptr %arguments) {
entry:
  %has_units = call i1 @sycl.has_matrix_units()
  br i1 %has_units, label %product, label %exit

product:
  %argument = load i64, ptr %arguments, align 8
  %constant = call i64 @sycl.specialised(i64 %argument)
  %by_columns = trunc i64 %constant to i32
  %memory = call ptr @sycl.local_address(i64 0)
  %tile = addrspacecast ptr %memory to ptr addrspace(3)
  %a = call i32 @sycl.matrix_load(ptr addrspace(3) %tile, i32 16, i1 false, i32 1)
  %x = call i32 @sycl.matrix_word(i32 %a, i32 0)
  %b = call i32 @sycl.matrix_load(ptr addrspace(3) %tile, i32 16, i1 true, i32 %by_columns)
  %y = call i32 @sycl.matrix_word(i32 %b, i32 0)
  %c = call i32 @sycl.matrix_multiply_add(
    i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x, i32 %x,
    i32 %y, i32 %y, i32 %y, i32 %y, i32 %y, i32 %y, i32 %y, i32 %y,
    i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0,
    i32 1, i32 %by_columns)
  %z = call i32 @sycl.matrix_word(i32 %c, i32 0)
  call void @sycl.matrix_store_local(ptr addrspace(3) %tile, i32 16,
    i32 %z, i32 %z, i32 %z, i32 %z, i32 %z, i32 %z, i32 %z, i32 %z)
  br label %exit

exit:
  ret void
}
