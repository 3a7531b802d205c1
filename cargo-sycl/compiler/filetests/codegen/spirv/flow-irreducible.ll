; A loop with two entries becomes one structured loop on Vulkan. The Kernel flavour keeps the branches as they are.
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpLoopMerge
; CHECK-NOT: OpLoopMerge
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK-NOT: OpLoopMerge
; CHECK-NOT: OpSelectionMerge
; CHECK: OpReturn
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %start = load i32, ptr %data
  %is_late = icmp ugt i32 %start, 7
  br i1 %is_late, label %second, label %first

first:
  %i = phi i32 [ %start, %entry ], [ %next, %second ]
  %tripled = mul i32 %i, 3
  store volatile i32 %tripled, ptr %data
  %is_done = icmp eq i32 %tripled, 99
  br i1 %is_done, label %exit, label %second

second:
  %j = phi i32 [ %start, %entry ], [ %tripled, %first ]
  %next = add i32 %j, 5
  store volatile i32 %next, ptr %data
  %more = icmp ult i32 %next, 1000
  br i1 %more, label %first, label %exit

exit:
  ret void
}
