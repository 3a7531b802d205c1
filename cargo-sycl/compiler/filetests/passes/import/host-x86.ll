; An x86 intrinsic becomes portable IR with the processor's result. `pause` and the empty assembly of `black_box`
; are removed. Unknown assembly stays, for a later check to refuse.
; RUN: host
; CHECK-NOT: call
; CHECK: fcmp olt double
; CHECK: select i1
; CHECK-NOT: llvm.x86
; CHECK: asm sideeffect "mfence"
define <2 x double> @function(<2 x double> %a, <2 x double> %b, ptr %hidden) {
entry:
  call void @llvm.x86.sse2.pause()
  call void asm sideeffect "", "r,~{memory}"(ptr %hidden)
  %least = call <2 x double> @llvm.x86.sse2.min.pd(<2 x double> %a, <2 x double> %b)
  call void asm sideeffect "mfence", ""()
  ret <2 x double> %least
}
