; A barrier splits the kernel into two loops over the group's packets of work-items, and no barrier is left. The value
; that is needed after it is kept in memory.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK: compile<cpu-avx2,vectorise>
; CHECK: fmul <8 x float>
; CHECK: @sycl.uniform_barrier
; CHECK: fadd <8 x float>
;
; RUN: compile<cpu-avx2,packets>
; CHECK: compile<cpu-avx2,packets>
; CHECK-NOT: @sycl.
; CHECK: fmul <8 x float>
; CHECK: store <8 x float>
; CHECK: store <8 x float>
; CHECK-NOT: @sycl.
; CHECK: load <8 x float>
; CHECK: fadd <8 x float>
; CHECK-NOT: @sycl.
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %tile.field = getelementptr i8, ptr %arguments, i64 8
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %x = load float, ptr %element
  %square = fmul float %x, %x
  %own = getelementptr float, ptr %tile, i64 %id
  store float %square, ptr %own
  call void @sycl.checked_barrier(i32 0)
  %first = load float, ptr %tile
  %sum = fadd float %square, %first
  store float %sum, ptr %element
  ret void
}
