; LLVM infers no address space for a pointer that is made only of constants, and mishandles a phi of that and a
; global pointer. The access must stay generic.
; RUN: tidy
; CHECK: %either = phi ptr [ %global, %entry ], [ %
; CHECK: store i8 1, ptr %either
declare i1 @more()

define void @main_kernel(ptr addrspace(1) %buffer, i64 %offset) {
entry:
  %global = addrspacecast ptr addrspace(1) %buffer to ptr
  br label %loop
loop:
  %either = phi ptr [ %global, %entry ], [ %dangling, %loop ]
  %dangling = getelementptr i8, ptr inttoptr (i64 1 to ptr), i64 %offset
  store i8 1, ptr %either
  %more = call i1 @more()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
