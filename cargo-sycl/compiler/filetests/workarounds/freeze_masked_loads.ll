; A vectorised load under a divergent branch is masked, and its result is frozen.
; Device test: language::memory::a_load_in_a_branch_comes_before_the_store_that_follows_it
; RUN: workaround<FREEZE_MASKED_LOADS,vectorise>
; CHECK: ; cpu-avx2
; CHECK: +  % = freeze <8 x float>
; CHECK: ; cpu-avx512
; CHECK: +  % = freeze <16 x float>
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %count.field = getelementptr i8, ptr %arguments, i64 8
  %count = load i64, ptr %count.field, align 8
  %is_inside = icmp ult i64 %id, %count
  br i1 %is_inside, label %body, label %exit

body:
  %x = load float, ptr %element
  %doubled = fadd float %x, %x
  store float %doubled, ptr %element
  br label %exit

exit:
  ret void
}
