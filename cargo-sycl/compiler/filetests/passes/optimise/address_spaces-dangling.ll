; A dangling pointer that merges with a private one must stay generic. As a 32-bit pointer it would come back as another
; address.
; RUN: tidy
; CHECK: phi ptr [ inttoptr (i64 1 to ptr), %entry ]
; CHECK: store i8 1, ptr %start
declare void @use(ptr)

define void @main_kernel(i1 %is_empty, i64 %offset) {
entry:
  %heap = alloca [64 x i8], addrspace(5)
  br i1 %is_empty, label %merge, label %allocate
allocate:
  %generic = addrspacecast ptr addrspace(5) %heap to ptr
  %block = getelementptr i8, ptr %generic, i64 %offset
  call void @use(ptr %block)
  br label %merge
merge:
  %start = phi ptr [ inttoptr (i64 1 to ptr), %entry ], [ %block, %allocate ]
  store i8 1, ptr %start
  ret void
}
