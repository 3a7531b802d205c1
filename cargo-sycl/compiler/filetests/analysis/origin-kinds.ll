; Each kind of memory is recognised by the value that produces its address.
; RUN: print<origin>
; CHECK: %arguments: [Arguments]
; CHECK: %variable: [Stack(
; CHECK: %table: [Constant]
; CHECK: %input: [ReadOnlyBuffer]
; CHECK: %output: [Buffer]
; CHECK: %local: [WorkGroup]
; CHECK: %loaded: [Loaded(
@table = constant i32 7

define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca ptr
  %address = load i64, ptr %arguments
  %loaded = load ptr, ptr %variable
  %constant = load i32, ptr @table
  %input = call ptr @sycl.read_only_address(i64 %address, i64 4096)
  %element = load i32, ptr %input
  %output = call ptr @sycl.global_address(i64 %address)
  store i32 0, ptr %output
  %local = call ptr @sycl.local_address(i64 0)
  store i32 0, ptr %local
  store i32 0, ptr %loaded
  ret void
}
