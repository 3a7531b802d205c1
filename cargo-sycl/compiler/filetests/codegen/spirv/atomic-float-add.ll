; An atomic addition of a float is one instruction where a specialisation constant says so, and otherwise a loop.
; RUN: compile<spirv-vulkan>
; CHECK: OpAtomicFAddEXT
; CHECK: OpAtomicCompareExchange
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %buffer = call ptr @sycl.global_address(i64 %handle)
  %old = atomicrmw fadd ptr %buffer, float 1.0 monotonic
  br label %exit
exit:
  ret void
}
