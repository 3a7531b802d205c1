; Neighbouring work-items load their indices as one vector. The load at those indices is a gather.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK-NOT: masked
; CHECK: load <8 x i32>
; CHECK: @llvm.masked.gather.v8i32
; CHECK-NOT: masked
; CHECK: store <8 x i32>
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %table.field = getelementptr i8, ptr %arguments, i64 8
  %table.handle = load i64, ptr %table.field, align 8
  %table = call ptr @sycl.read_only_address(i64 %table.handle, i64 4096)
  %word = load i32, ptr %element
  %index = zext i32 %word to i64
  %from = getelementptr i32, ptr %table, i64 %index
  %value = load i32, ptr %from
  store i32 %value, ptr %element
  ret void
}
