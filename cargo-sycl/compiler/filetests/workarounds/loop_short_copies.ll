; Nine fills of 32 unaligned bytes come to more than 256 accesses, so each stays a loop. Copies count in the same way.
; RUN: workaround<LOOP_SHORT_COPIES,scalars>
; CHECK: ; spirv-vulkan
; CHECK: -  store i8
; CHECK: +  % = phi i64
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %to.1 = getelementptr i8, ptr %data, i64 100
  %to.2 = getelementptr i8, ptr %data, i64 200
  %to.3 = getelementptr i8, ptr %data, i64 300
  %to.4 = getelementptr i8, ptr %data, i64 400
  %to.5 = getelementptr i8, ptr %data, i64 500
  %to.6 = getelementptr i8, ptr %data, i64 600
  %to.7 = getelementptr i8, ptr %data, i64 700
  %to.8 = getelementptr i8, ptr %data, i64 800
  call void @llvm.memset.p0.i64(ptr %data, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.1, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.2, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.3, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.4, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.5, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.6, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.7, i8 7, i64 32, i1 false)
  call void @llvm.memset.p0.i64(ptr %to.8, i8 7, i64 32, i1 false)
  ret void
}
