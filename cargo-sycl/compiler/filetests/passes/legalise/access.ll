; Each piece of an access that is split keeps the original's `volatile` or `!invariant.load`, and gets the alignment
; of its own offset.
; RUN: scalars<spirv-kernel>
; CHECK: load i32, ptr %from, align 8, !invariant.load
; CHECK: align 4, !invariant.load
; CHECK: store volatile i32
; CHECK: ptr %to, align 8
; CHECK: store volatile i32
; CHECK: align 4
define void @main_kernel(ptr %to, ptr %from) {
entry:
  %pair = load <2 x i32>, ptr %from, align 8, !invariant.load !{}
  store volatile <2 x i32> %pair, ptr %to, align 8
  ret void
}
