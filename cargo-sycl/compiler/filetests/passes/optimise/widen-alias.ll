; No access moves past one that may touch the same memory.
; RUN: widen
; CHECK: aligned: {}
; CHECK-NOT: load i64, ptr addrspace(1)
; CHECK-NOT: store i64
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %at_alias = getelementptr i8, ptr %arguments, i64 8
  %alias = load i64, ptr %at_alias
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %item = zext i32 %id to i64
  %buffer = inttoptr i64 %handle to ptr addrspace(1)
  %other = inttoptr i64 %alias to ptr addrspace(1)
  %pair = getelementptr [2 x i32], ptr addrspace(1) %buffer, i64 %item
  %second = getelementptr i8, ptr addrspace(1) %pair, i64 4
  %x = load i32, ptr addrspace(1) %pair, align 4
  store i32 %x, ptr addrspace(1) %other, align 4
  %y = load i32, ptr addrspace(1) %second, align 4
  store i32 %y, ptr addrspace(1) %pair, align 4
  %z = load i32, ptr addrspace(1) %other, align 4
  store i32 %z, ptr addrspace(1) %second, align 4
  br label %exit
exit:
  ret void
}
