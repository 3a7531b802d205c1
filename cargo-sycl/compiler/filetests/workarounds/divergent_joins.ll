; Each arm of a divergent branch has a loop, and brings a uniform value to the join. One of the values is mixed with a
; divergent zero.
; Device test: lanes::a_branch_chooses_between_uniform_values
; RUN: workaround<DIVERGENT_JOINS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpBitwiseAnd
; CHECK: +% = OpBitwiseXor
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %is_low = icmp ult i64 %id, 3
  br i1 %is_low, label %low, label %high

low:
  %x = load volatile i32, ptr %data
  %x_is_small = icmp ult i32 %x, 10
  br i1 %x_is_small, label %low, label %join

high:
  %y = load volatile i32, ptr %data
  %y_is_large = icmp ugt i32 %y, 20
  br i1 %y_is_large, label %high, label %join

join:
  %result = phi i32 [ 1, %low ], [ 2, %high ]
  store i32 %result, ptr %element
  ret void
}
