; A load from shared memory whose value reaches an address is frozen, so that the bounds check and the access see
; one value. A load that is only stored is not. Both lose `!noundef`, and the compiler fence is removed.
; RUN: races
; CHECK-NOT: noundef
; CHECK: freeze i32 %index
; CHECK-NOT: fence
; CHECK-NOT: freeze
; CHECK-NOT: noundef
; CHECK: store i32 %data
define void @main_kernel(ptr %arguments) {
entry:
  %shared = call ptr @sycl.local_address(i64 0)
  %index = load i32, ptr %shared, !noundef !{}
  fence syncscope("singlethread") seq_cst
  %data = load i32, ptr %shared, !noundef !{}
  %element = getelementptr i32, ptr %shared, i32 %index
  store i32 %data, ptr %element
  ret void
}
