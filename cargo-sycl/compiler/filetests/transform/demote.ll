; A phi, and a value that is used outside its block, move to stack slots. A value that is used only in its own block
; stays in SSA form.
; RUN: demote
; CHECK: alloca i32
; CHECK: store i32 %square
; CHECK-NOT: phi
; CHECK: %local = add i32
; CHECK: %doubled = shl i32 %local, 1
; CHECK: store i32 %doubled
; CHECK-NOT: phi
; CHECK-NOT: %square
define i32 @function(i1 %condition, i32 %x) {
entry:
  %square = mul i32 %x, %x
  br i1 %condition, label %then, label %join
then:
  %local = add i32 %x, 1
  %doubled = shl i32 %local, 1
  br label %join
join:
  %choice = phi i32 [ %doubled, %then ], [ 0, %entry ]
  %sum = add i32 %choice, %square
  ret i32 %sum
}
