; A mutable static is refused, even if only a constant points to it.
; RUN: host-services
; CHECK: error: a kernel cannot use the mutable static `app::COUNTER`
@_RNvC3app7COUNTER = global i32 0
@table = constant ptr @_RNvC3app7COUNTER

define void @main_kernel(ptr %arguments) {
entry:
  %counter = load ptr, ptr @table
  store i32 1, ptr %counter
  ret void
}
