; Counts bytes in 256 bins of work-group memory, and then adds the bins to a buffer. Each atomic operation is on its
; own address space, and none is generic.
; ARGUMENT-SIZE: 32
; GROUP-SIZE: 256 1 1
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: bar.sync
; CHECK: ld.global.nc.b8
; CHECK: .shared.add.u32
; CHECK: bar.sync
; CHECK: .global.add.u32
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpControlBarrier
; CHECK: OpAtomicIAdd
; CHECK: OpControlBarrier
; CHECK: OpAtomicIAdd
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpControlBarrier
; CHECK: OpAtomicIAdd
; CHECK: OpControlBarrier
; CHECK: OpAtomicIAdd
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %body, label %past_end

body:
  %bytes.field = getelementptr i8, ptr %arguments, i64 8
  %bytes.handle = load i64, ptr %bytes.field, align 8
  %bytes = call ptr @sycl.read_only_address(i64 %bytes.handle, i64 4096)
  %bins.field = getelementptr i8, ptr %arguments, i64 16
  %bins.handle = load i64, ptr %bins.field, align 8
  %bins = call ptr @sycl.local_address(i64 %bins.handle)
  %totals.field = getelementptr i8, ptr %arguments, i64 24
  %totals.handle = load i64, ptr %totals.field, align 8
  %totals = call ptr @sycl.global_address(i64 %totals.handle)
  %own = getelementptr i32, ptr %bins, i64 %local
  store i32 0, ptr %own
  call void @sycl.checked_barrier(i32 1)
  %from = getelementptr i8, ptr %bytes, i64 %i
  %byte = load i8, ptr %from
  %index = zext i8 %byte to i64
  %bin = getelementptr i32, ptr %bins, i64 %index
  %before = atomicrmw add ptr %bin, i32 1 monotonic
  call void @sycl.checked_barrier(i32 2)
  %count = load i32, ptr %own
  %total = getelementptr i32, ptr %totals, i64 %local
  %earlier = atomicrmw add ptr %total, i32 %count monotonic
  ret void

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable
}
