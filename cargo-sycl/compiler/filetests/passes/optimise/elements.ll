; A struct that is updated in place is loaded once and stored once, even the field that only one path writes.
; RUN: elements llvm<sroa,instcombine<no-verify-fixpoint>,simplifycfg>
; CHECK-NOT: element_memory
; CHECK-NOT: store
; CHECK: select
; CHECK-NOT: br 
; CHECK: store
; CHECK-NOT: br 
; CHECK: store
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 %handle)
  %owned = call ptr @sycl.element_memory(ptr %buffer)
  %element = getelementptr { float, float }, ptr %owned, i64 %id
  %at_speed = getelementptr i8, ptr %element, i64 4
  %height = load float, ptr %element
  %speed = load float, ptr %at_speed
  %moved = fadd float %height, %speed
  store float %moved, ptr %element
  %is_below = fcmp olt float %moved, 0.0
  br i1 %is_below, label %stop, label %exit
stop:
  store float 0.0, ptr %at_speed
  br label %exit
exit:
  ret void
}
