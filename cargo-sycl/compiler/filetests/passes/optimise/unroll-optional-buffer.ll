; The buffer of the indices is known on only one path, so no early load can be tested against its size.
; RUN: unroll
; CHECK: load i32
; CHECK-NOT: load i32
define void @main_kernel(ptr %arguments) {
entry:
  %first = load i64, ptr %arguments
  %at_second = getelementptr i8, ptr %arguments, i64 8
  %second = load i64, ptr %at_second
  %at_bytes = getelementptr i8, ptr %arguments, i64 16
  %bytes = load i64, ptr %at_bytes
  %at_count = getelementptr i8, ptr %arguments, i64 24
  %count = load i64, ptr %at_count
  %values = call ptr addrspace(1) @sycl.bounded_address(i64 %second, i64 %bytes)
  %has_indices = icmp ne i64 %first, 0
  br i1 %has_indices, label %some, label %start
some:
  %buffer = call ptr addrspace(1) @sycl.bounded_address(i64 %first, i64 %bytes)
  br label %start
start:
  %indices = phi ptr addrspace(1) [ %buffer, %some ], [ null, %entry ]
  br label %loop
loop:
  %k = phi i64 [ 0, %start ], [ %next, %access ]
  %sum = phi float [ 0.0, %start ], [ %total, %access ]
  %at_index = getelementptr i32, ptr addrspace(1) %indices, i64 %k
  %index = load i32, ptr addrspace(1) %at_index, align 4, !invariant.load !{}
  %in_bounds = icmp ult i32 %index, 1000
  br i1 %in_bounds, label %access, label %fail
access:
  %wide = zext i32 %index to i64
  %at_value = getelementptr float, ptr addrspace(1) %values, i64 %wide
  %value = load float, ptr addrspace(1) %at_value, align 4, !invariant.load !{}
  %total = fadd float %sum, %value
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  store float %total, ptr addrspace(1) null
  br label %exit
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
