; `y[i] = a * x[i] + y[i]` over a range, with a bounds check on each buffer. The guard proves both checks, so no
; failure path is left, and the index has 32 bits.
; ARGUMENT-SIZE: 48
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: atom.
; CHECK: %tid.x
; CHECK-NOT: mul.lo.s64
; CHECK: mul.wide.u32
; CHECK: ld.global.nc.b32
; CHECK: fma.rn.f32
; CHECK: st.global.b32
; CHECK-NOT: atom.
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK-NOT: OpAtomic
; CHECK: Fma
; CHECK-NOT: OpAtomic
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK-NOT: OpAtomic
; CHECK: fma
; CHECK-NOT: OpAtomic
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %range = load i64, ptr %arguments, align 8
  %is_in_range = icmp ult i64 %i, %range
  br i1 %is_in_range, label %check_x, label %exit

check_x:
  %x.length.field = getelementptr i8, ptr %arguments, i64 16
  %x.length = load i64, ptr %x.length.field, align 8
  %is_in_x = icmp ult i64 %i, %x.length
  br i1 %is_in_x, label %check_y, label %past_x

check_y:
  %y.length.field = getelementptr i8, ptr %arguments, i64 32
  %y.length = load i64, ptr %y.length.field, align 8
  %is_in_y = icmp ult i64 %i, %y.length
  br i1 %is_in_y, label %body, label %past_y

body:
  %x.field = getelementptr i8, ptr %arguments, i64 8
  %x.handle = load i64, ptr %x.field, align 8
  %x = call ptr @sycl.read_only_address(i64 %x.handle, i64 4096)
  %y.field = getelementptr i8, ptr %arguments, i64 24
  %y.handle = load i64, ptr %y.field, align 8
  %y = call ptr @sycl.global_address(i64 %y.handle)
  %a.field = getelementptr i8, ptr %arguments, i64 40
  %a = load float, ptr %a.field
  %x.element = getelementptr inbounds float, ptr %x, i64 %i
  %y.element = getelementptr inbounds float, ptr %y, i64 %i
  %x.value = load float, ptr %x.element
  %y.value = load float, ptr %y.element
  %result = call float @llvm.fmuladd.f32(float %a, float %x.value, float %y.value)
  store float %result, ptr %y.element
  br label %exit

past_x:
  call void @sycl.failure_value(i32 0, i64 %x.length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

past_y:
  call void @sycl.failure_value(i32 0, i64 %y.length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 1)
  unreachable

exit:
  ret void
}
