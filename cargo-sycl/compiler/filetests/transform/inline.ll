; Only `alwaysinline` functions are inlined, and then deleted. Variables are promoted, but the branch does not become
; a select.
; RUN: inline
; CHECK-NOT: alloca
; CHECK-NOT: select
; CHECK: br i1
; CHECK: phi i32
; CHECK: call i32 @kept(
; CHECK-NOT: @step
define i32 @caller(i32 %x) {
entry:
  %stepped = call i32 @step(i32 %x)
  %result = call i32 @kept(i32 %stepped)
  ret i32 %result
}

define internal i32 @step(i32 %x) alwaysinline {
entry:
  %variable = alloca i32
  store i32 0, ptr %variable
  %more = icmp ult i32 %x, 10
  br i1 %more, label %then, label %join
then:
  %next = add i32 %x, 1
  store i32 %next, ptr %variable
  br label %join
join:
  %result = load i32, ptr %variable
  ret i32 %result
}

define internal i32 @kept(i32 %x) {
  ret i32 %x
}
