; In a kernel with sub-groups, a pointer that leads to one of two private variables of different types passes through
; an integer, to which a divergent zero is added.
; Device test: collectives::control_flow::a_pointer_leads_to_a_scalar_or_into_an_array
; RUN: workaround<ESCAPE_SELECTED_VARIABLES>
; CHECK: ; spirv-kernel
; CHECK: +% = OpConvertPtrToU
; CHECK: +% = OpIAdd
; CHECK: +% = OpConvertUToPtr
define void @main_kernel(ptr %arguments) {
  %array = alloca [4 x i32]
  %scalar = alloca i32
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %index.field = getelementptr i8, ptr %arguments, i64 8
  %index = load i64, ptr %index.field, align 8
  %lane = call i32 @sycl.lane()
  store i32 %lane, ptr %array
  store i32 7, ptr %scalar
  %is_low = icmp ult i32 %lane, 3
  %slice = select i1 %is_low, ptr %array, ptr %scalar
  %from = getelementptr i32, ptr %slice, i64 %index
  %y = load i32, ptr %from
  store i32 %y, ptr %data
  ret void
}
