; Loads of the two ends of a struct become one, and so do two stores. The guard is to test both addresses.
; RUN: widen
; CHECK: aligned: {0: 16, 8: 8}
; CHECK: load <4 x i32>
; CHECK-NOT: load float
; CHECK-NOT: store float
; CHECK: store i64
define void @main_kernel(ptr %arguments) {
entry:
  %input = load i64, ptr %arguments
  %at_output = getelementptr i8, ptr %arguments, i64 8
  %output = load i64, ptr %at_output
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %item = zext i32 %id to i64
  %from = call ptr addrspace(1) @sycl.bounded_address(i64 %input, i64 4096)
  %to = inttoptr i64 %output to ptr addrspace(1)
  %source = getelementptr [4 x float], ptr addrspace(1) %from, i64 %item
  %target = getelementptr [2 x float], ptr addrspace(1) %to, i64 %item
  %x = load float, ptr addrspace(1) %source, align 4, !invariant.load !{}
  %at_w = getelementptr i8, ptr addrspace(1) %source, i64 12
  %w = load float, ptr addrspace(1) %at_w, align 4, !invariant.load !{}
  %second = getelementptr i8, ptr addrspace(1) %target, i64 4
  store float %w, ptr addrspace(1) %target, align 4
  store float %x, ptr addrspace(1) %second, align 4
  br label %exit
exit:
  ret void
}
