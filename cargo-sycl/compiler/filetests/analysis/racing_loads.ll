; A frozen load must be done exactly once if its value reaches an address or a divisor, even through a variable. One
; whose value is only stored need not be.
; RUN: print<racing-loads>
; CHECK-NOT: %data
; CHECK: critical: %index
; CHECK: critical: %divisor
; CHECK-NOT: decides
define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca i32
  %shared = call ptr @sycl.local_address(i64 0)
  %data = load i32, ptr %shared
  %data.frozen = freeze i32 %data
  %index = load i32, ptr %shared
  %index.frozen = freeze i32 %index
  %divisor = load i32, ptr %shared
  %divisor.frozen = freeze i32 %divisor
  store i32 %index.frozen, ptr %variable
  %reloaded = load i32, ptr %variable
  %element = getelementptr i32, ptr %shared, i32 %reloaded
  %quotient = udiv i32 %data.frozen, %divisor.frozen
  store i32 %quotient, ptr %element
  ret void
}
