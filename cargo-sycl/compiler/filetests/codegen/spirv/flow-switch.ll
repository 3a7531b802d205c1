; A `switch` becomes nested two-way selections.
; RUN: compile<spirv-vulkan,workarounds>
; CHECK: compile<spirv-vulkan,workarounds>
; CHECK: switch i32
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK-NOT: OpSwitch
; CHECK: OpAtomicOr
; CHECK-NOT: OpSwitch
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %tag = load i32, ptr %data
  switch i32 %tag, label %exit [
    i32 3, label %add
    i32 70, label %or
    i32 900, label %xor
  ]

add:
  %sum = atomicrmw add ptr %data, i32 1 monotonic
  br label %exit

or:
  %union = atomicrmw or ptr %data, i32 2 monotonic
  br label %exit

xor:
  %difference = atomicrmw xor ptr %data, i32 4 monotonic
  br label %exit

exit:
  ret void
}
