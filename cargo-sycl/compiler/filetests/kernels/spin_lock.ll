; Adds to a counter under a spin lock. The release moves into the loop that waits, so that a lane that holds the lock
; does not wait for the lanes that want it.
; ARGUMENT-SIZE: 8
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: .cas.b32
; CHECK: ld.global.b32
; CHECK: st.global.b32
; CHECK: st.release.gpu.global.b32
; CHECK: bra
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: Coherent
; CHECK: OpLoopMerge
; CHECK: OpAtomicCompareExchange
; CHECK: OpMemoryBarrier
; CHECK: OpMemoryBarrier
; CHECK: OpAtomicStore
; CHECK: OpBranchConditional
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpAtomicCompareExchange
; CHECK: OpAtomicStore
; CHECK: OpBranchConditional
define void @main_kernel(ptr %arguments) {
entry:
  %lock.handle = load i64, ptr %arguments, align 8
  %lock = call ptr @sycl.global_address(i64 %lock.handle)
  %counter = getelementptr i32, ptr %lock, i64 1
  br label %acquire

acquire:
  %attempt = cmpxchg ptr %lock, i32 0, i32 1 acquire monotonic
  %is_held = extractvalue { i32, i1 } %attempt, 1
  br i1 %is_held, label %critical, label %acquire

critical:
  %count = load i32, ptr %counter
  %next = add i32 %count, 1
  store i32 %next, ptr %counter
  store atomic i32 0, ptr %lock release, align 4
  ret void
}
