; An atomic access reaches the device, not the system. One that names its work-group, or is in work-group memory,
; reaches only the block.
; RUN: compile<nvptx>
; CHECK-NOT: .sys
; CHECK: ld.acquire.gpu.global.b32
; CHECK: st.release.cta.global.b32
; CHECK: st.relaxed.cta.shared.b32
; CHECK-NOT: .sys
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %tile.field = getelementptr i8, ptr %arguments, i64 8
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %flag = load atomic i32, ptr %data acquire, align 4
  %second = getelementptr i32, ptr %data, i64 1
  store atomic i32 %flag, ptr %second syncscope("block") release, align 4
  store atomic i32 %flag, ptr %tile monotonic, align 4
  ret void
}
