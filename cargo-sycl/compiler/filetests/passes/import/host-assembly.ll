; A comment that only hides a value gives that value, and a division of two words by one becomes a wide one.
; RUN: host
; CHECK-NOT: asm
; CHECK: udiv i128
; CHECK-NOT: asm
define { i64, i64 } @main_kernel(i64 %divisor, i64 %high, i64 %low) {
entry:
  %hidden = call i64 asm sideeffect inteldialect "/*${0:q}*/", "=&r,0,~{memory}"(i64 %divisor)
  %both = call { i64, i64 } asm inteldialect "div ${2:q}", "=&{dx},=&{ax},r,0,1,~{flags}"(i64 %hidden, i64 %high, i64 %low)
  ret { i64, i64 } %both
}
