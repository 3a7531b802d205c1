; One thread runs a whole work-group, so an atomic sum in work-group memory is a plain load and store. One in a buffer
; stays atomic.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK-NOT: atomicrmw add
; CHECK: atomicrmw xor
; CHECK-NOT: atomicrmw add
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %counter.field = getelementptr i8, ptr %arguments, i64 8
  %counter.handle = load i64, ptr %counter.field, align 8
  %counter = call ptr @sycl.local_address(i64 %counter.handle)
  %ticket = atomicrmw add ptr %counter, i32 1 monotonic
  %before = atomicrmw xor ptr %data, i32 %ticket monotonic
  ret void
}
