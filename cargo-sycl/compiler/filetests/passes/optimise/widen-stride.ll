; The start of a row is aligned if its length is, which is assumed only on request.
; RUN: widen
; CHECK: aligned: {}
; RUN: widen<strides>
; CHECK: aligned: {0: 8, 8: 2}
; CHECK: load i64, ptr addrspace(1)
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %at_width = getelementptr i8, ptr %arguments, i64 8
  %width = load i64, ptr %at_width
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %item = zext i32 %id to i64
  %matrix = call ptr addrspace(1) @sycl.bounded_address(i64 %handle, i64 4096)
  %start = mul i64 %item, %width
  %row = getelementptr float, ptr addrspace(1) %matrix, i64 %start
  %x = load float, ptr addrspace(1) %row, align 4, !invariant.load !{}
  %second = getelementptr i8, ptr addrspace(1) %row, i64 4
  %y = load float, ptr addrspace(1) %second, align 4, !invariant.load !{}
  %sum = fadd float %x, %y
  store float %sum, ptr addrspace(1) null
  br label %exit
exit:
  ret void
}
