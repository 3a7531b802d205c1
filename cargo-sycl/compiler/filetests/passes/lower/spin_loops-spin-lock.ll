; In lockstep, the lane that wins a spin lock would wait at the loop's exit for the others. So the critical section
; and the release move into the loop, whose exit test reads the launch header to hide it from the driver.
; RUN: mark-spin-loops
; CHECK: call void @sycl.wait()
; CHECK: atomicrmw xchg
; RUN: mark-spin-loops lower-spin-loops<nvptx>
; CHECK: RUN: mark-spin-loops lower-spin-loops
; CHECK-NOT: sycl.wait
; CHECK: store atomic i32 0, ptr %lock release
; CHECK: @sycl.launch_word(i32 0)
; CHECK: icmp ult i32
; CHECK-NOT: store
define void @main_kernel(ptr %lock, ptr %data) {
entry:
  br label %acquire
acquire:
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  %won = icmp eq i32 %old, 0
  br i1 %won, label %critical, label %acquire
critical:
  store i32 1, ptr %data
  store atomic i32 0, ptr %lock release, align 4
  ret void
}
