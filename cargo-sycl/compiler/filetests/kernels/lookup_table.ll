; Turns each value into a hexadecimal digit by a constant table. The table is not in the code: the runtime puts it in
; a buffer, which is read-only to the kernel.
; ARGUMENT-SIZE: 16
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: .const
; CHECK-NOT: .global .align
; CHECK: ld.global.b8
; CHECK: ld.global.nc.b8
; CHECK: st.global.b8
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpCapability StorageBuffer8BitAccess
; CHECK-NOT: OpConstantComposite
; CHECK: Aligned 1
; CHECK: Aligned 1
; CHECK: Aligned 1
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK-NOT: OpConstantComposite
; CHECK: Aligned 1
; CHECK: Aligned 1
; CHECK: Aligned 1

@digits = private unnamed_addr constant [16 x i8] c"0123456789abcdef"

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
  %data.field = getelementptr i8, ptr %arguments, i64 8
  %data.handle = load i64, ptr %data.field, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %element = getelementptr i8, ptr %data, i64 %i
  %value = load i8, ptr %element
  %nibble = and i8 %value, 15
  %index = zext i8 %nibble to i64
  %from = getelementptr i8, ptr @digits, i64 %index
  %digit = load i8, ptr %from
  store i8 %digit, ptr %element
  ret void

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable
}
