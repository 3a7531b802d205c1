; A failure in the false arm of `catch_failure` writes its record and goes on in the true arm. One outside stays,
; unless the kernel promises to have no others.
; RUN: catch-failures llvm<function(mem2reg,simplifycfg)>
; CHECK-NOT: catch_failure(
; CHECK: call void @sycl.fail(i32 2)
; CHECK: atomicrmw xchg
; CHECK-NOT: call void @sycl.fail(
; RUN: catch-failures assume-no-failures
; CHECK: RUN: catch-failures assume-no-failures
; CHECK-NOT: call void @sycl.fail(
; CHECK: call void @sycl.failure_caught()
; CHECK-NOT: call void @sycl.fail(
define void @main_kernel(ptr %flag, i64 %index, i1 %is_bad) {
entry:
  br i1 %is_bad, label %outside, label %start
outside:
  call void @sycl.fail(i32 2)
  unreachable
start:
  %caught = call i1 @sycl.catch_failure()
  br i1 %caught, label %handler, label %body
handler:
  call void @sycl.failure_caught()
  br label %join
body:
  %fits = icmp ult i64 %index, 8
  br i1 %fits, label %join, label %inside
inside:
  call void @sycl.failure_value(i32 0, i64 %index)
  call void @sycl.fail(i32 1)
  unreachable
join:
  %has_failed = phi i8 [1, %handler], [0, %body]
  store i8 %has_failed, ptr %flag
  ret void
}
