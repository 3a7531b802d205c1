; An atomic operation through a pointer that was loaded from memory may reach any buffer.
; RUN: print<atomics>
; CHECK: Any
define void @main_kernel(ptr %arguments) {
entry:
  %slot = alloca ptr
  %counter = load ptr, ptr %slot
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  ret void
}
