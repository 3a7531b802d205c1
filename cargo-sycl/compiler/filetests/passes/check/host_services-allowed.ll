; Constants, LLVM's intrinsics, builtins and defined functions are all accepted.
; RUN: host-services
; CHECK-NOT: error
; CHECK: define void @main_kernel(
@table = constant float 2.0

define void @main_kernel(ptr %arguments) {
entry:
  %id = call i64 @sycl.local_id(i32 0)
  %root = call float @root()
  ret void
}

define internal float @root() {
entry:
  %value = load float, ptr @table
  %root = call float @llvm.sqrt.f32(float %value)
  ret float %root
}
