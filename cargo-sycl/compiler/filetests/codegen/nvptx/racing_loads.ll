; A load that may race, and whose value is an index, is relaxed, so that the driver does not repeat it. A load whose
; value is only copied stays plain.
; RUN: compile<nvptx>
; CHECK: ld.relaxed.cta.global.b32
; CHECK-NOT: ld.relaxed
; CHECK: ld.global.b32
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %racing = load i32, ptr %data
  %word = freeze i32 %racing
  %index = zext i32 %word to i64
  %from = getelementptr i32, ptr %data, i64 %index
  %value = load i32, ptr %from
  store i32 %value, ptr %data
  ret void
}
