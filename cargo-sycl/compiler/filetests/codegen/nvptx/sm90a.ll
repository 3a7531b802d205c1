; A kernel that asks for Hopper gets that target, a parameter for its tensor map, and its sums as named registers.
; A specialised value becomes a mark in a directive or an instruction. The other targets get only the fallback.
; RUN: compile<nvptx>
; CHECK: .version 8.0
; CHECK: .target sm_90a
; CHECK: tensor_map_0[128] // tensor map of 4 5 6 7 8 9 10
; CHECK-NOT: tensor_map_1
; CHECK: .minnctapersm /* constant 0*/0
; CHECK: .reg .f32 sum_f32_<128>;
; CHECK: setmaxnreg.inc.sync.aligned.u32 232;
; CHECK: cp.async.bulk.tensor.3d
; CHECK: m64n8k16.f32.bf16.bf16 {sum_f32_0, sum_f32_1, sum_f32_2, sum_f32_3}
; CHECK: 1, 1, 1, 0, /* constant 0*/0;
; CHECK: m16n8k8.row.col.f64.f64.f64.f64 {sum_f64_4, sum_f64_5, sum_f64_6, sum_f64_7}
; CHECK: cvt.rn.f16x2.f32
; RUN: compile<spirv-vulkan,fallback-prepare>
; CHECK: RUN: compile<spirv-vulkan,fallback-prepare>
; CHECK-NOT: @sycl.
; ARGUMENT-SIZE: 72
define void @main_kernel(ptr %arguments) {
entry:
  %is_hopper = call i1 @sycl.has_sm90a()
  br i1 %is_hopper, label %product, label %exit

product:
  %w0 = load i64, ptr %arguments, align 8
  %p1 = getelementptr i8, ptr %arguments, i64 8
  %w1 = load i64, ptr %p1, align 8
  %p2 = getelementptr i8, ptr %arguments, i64 16
  %w2 = load i64, ptr %p2, align 8
  %p3 = getelementptr i8, ptr %arguments, i64 24
  %w3 = load i64, ptr %p3, align 8
  %p4 = getelementptr i8, ptr %arguments, i64 32
  %w4 = load i64, ptr %p4, align 8
  %p5 = getelementptr i8, ptr %arguments, i64 40
  %w5 = load i64, ptr %p5, align 8
  %p6 = getelementptr i8, ptr %arguments, i64 48
  %w6 = load i64, ptr %p6, align 8
  %setting.field = getelementptr i8, ptr %arguments, i64 56
  %setting.word = load i64, ptr %setting.field, align 8
  %setting.wide = call i64 @sycl.specialised(i64 %setting.word)
  %setting = trunc i64 %setting.wide to i32
  %output.field = getelementptr i8, ptr %arguments, i64 64
  %output.handle = load i64, ptr %output.field, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %memory = call ptr @sycl.local_address(i64 0)
  %local = addrspacecast ptr %memory to ptr addrspace(3)
  %tile = call i32 @sycl.shared_address(ptr addrspace(3) %local)
  %mbarrier = add i32 %tile, 1024
  %descriptor = zext i32 %tile to i64

  call void @sycl.expect_residents(i32 %setting)
  call void @sycl.mbarrier_init(i32 %mbarrier, i32 2)
  call void @sycl.set_registers(i32 232, i1 true)
  %map = call i64 @sycl.tensor_map(i64 %w0, i64 %w1, i64 %w2, i64 %w3, i64 %w4, i64 %w5, i64 %w6)
  %elected = call i32 @sycl.elect()
  call void @sycl.mbarrier_expect(i32 %mbarrier, i32 %elected)
  call void @sycl.copy_tensor(i32 %tile, i32 %mbarrier, i64 %map, i32 0, i32 8, i32 0)
  call void @sycl.mbarrier_arrive(i32 %mbarrier)
  call void @sycl.mbarrier_wait(i32 %mbarrier, i32 0)
  call void @sycl.wgmma_fence()
  call void @sycl.wgmma(i64 %descriptor, i64 %descriptor, i32 8, i1 true, i32 0, i32 %setting)
  call void @sycl.wgmma_commit()
  call void @sycl.wgmma_wait(i32 0)
  %narrow = call float @sycl.sum_f32(i32 3)
  %wide = fpext float %narrow to double
  call void @sycl.mma_f64(i32 4, double %wide, double %wide, double %wide, double %wide, double %wide, double %wide)
  %sum = call double @sycl.sum_f64(i32 7)
  %single = fptrunc double %sum to float
  %half = call i16 @sycl.float_to_half(float %single)
  store i16 %half, ptr %output, align 2
  br label %exit

exit:
  ret void
}
