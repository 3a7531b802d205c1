; A pointer that is either a device address or captured bytes, as in an enum, is checked at run time. Its shadow is a
; second select, which is zero for the host's bytes.
; RUN: pointers
; CHECK: site 0: [Text("followed a reference that the kernel captured or read from a buffer
; CHECK: , i64 4294967296, i64 0
; CHECK: icmp eq i64
; CHECK: br i1
; CHECK: %value = load i32
; CHECK: call void @sycl.fail(i32 0)
define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca i32
  %word = load i64, ptr %arguments
  %is_own = trunc i64 %word to i1
  %captured = inttoptr i64 %word to ptr
  %either = select i1 %is_own, ptr %variable, ptr %captured
  %value = load i32, ptr %either
  ret void
}
