; A divergent branch that leaves two loops at once has its condition mixed with a divergent zero.
; Device test: lanes::lanes_that_take_different_ways_back_keep_their_own_values
; RUN: workaround<DIVERGENT_NEST_EXITS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpBitwiseAnd
; CHECK: +% = OpLogicalNotEqual
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  br label %outer

outer:
  %row = phi i32 [ 0, %entry ], [ %next_row, %end_of_row ]
  br label %inner

inner:
  %x = load volatile i32, ptr %element
  %is_found = icmp eq i32 %x, %row
  br i1 %is_found, label %exit, label %latch

latch:
  %y = load volatile i32, ptr %element
  %more = icmp ult i32 %y, 100
  br i1 %more, label %inner, label %end_of_row

end_of_row:
  %next_row = add i32 %row, 1
  store volatile i32 %next_row, ptr %element
  br label %outer

exit:
  store i32 %row, ptr %element
  ret void
}
