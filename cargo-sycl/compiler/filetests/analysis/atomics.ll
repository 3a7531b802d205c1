; A buffer that is accessed atomically is identified by the offset of its address in the arguments. Plain accesses,
; and atomics in work-group memory, do not count.
; RUN: print<atomics>
; CHECK: Only([8])
define void @main_kernel(ptr %arguments) {
entry:
  %plain.address = load i64, ptr %arguments
  %plain = call ptr @sycl.global_address(i64 %plain.address)
  store i32 0, ptr %plain
  %field = getelementptr i8, ptr %arguments, i64 8
  %counter.address = load i64, ptr %field
  %counter = call ptr @sycl.global_address(i64 %counter.address)
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  %local = call ptr @sycl.local_address(i64 0)
  %old.local = atomicrmw add ptr %local, i32 1 monotonic
  ret void
}
