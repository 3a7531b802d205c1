; Each target keeps only its own side of a branch on the kind of target.
; RUN: compile<cpu-avx2,optimise>
; RUN: compile<nvptx,optimise>
; CHECK: store i32 111
; CHECK-NOT: store i32 111
; CHECK: store i32 222
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %output = call ptr @sycl.global_address(i64 %handle)
  %is_cpu = call i1 @sycl.is_cpu_target()
  br i1 %is_cpu, label %cpu, label %gpu

cpu:
  store i32 111, ptr %output, align 4
  ret void

gpu:
  store i32 222, ptr %output, align 4
  ret void
}
