; AArch64 needs an instruction for a fence of the device, but none for that of a work-group. The entry keeps a frame
; record, as Apple's calling convention asks.
; GROUP-SIZE: 1 1 1
; RUN: compile<cpu-neon>
; CHECK: x29, x30
; CHECK-NOT: dmb
; CHECK: stlr
; CHECK: dmb
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  fence syncscope("block") acq_rel
  store atomic i32 1, ptr %data release, align 4
  fence acq_rel
  ret void
}
