; An intrinsic that the target lacks and that has no expansion is refused by name.
; RUN: scalars<spirv-kernel>
; CHECK: error: this target has no form of the operation `llvm.readcyclecounter`
define i64 @main_kernel() {
entry:
  %cycles = call i64 @llvm.readcyclecounter()
  ret i64 %cycles
}
