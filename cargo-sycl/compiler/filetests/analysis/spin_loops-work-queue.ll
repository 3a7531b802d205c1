; A loop that takes tasks from an atomic counter is lock-free. A loop whose exit does not depend on its atomic
; operation is not a polling loop at all.
; RUN: print<spin-loops>
; CHECK-NOT: counted
; CHECK: lock-free: take
; CHECK-NOT: counted
define void @main_kernel(ptr %counter, ptr %output) {
entry:
  br label %take
take:
  %task = atomicrmw add ptr %counter, i32 1 monotonic
  %has_task = icmp ult i32 %task, 1000
  br i1 %has_task, label %take, label %counted
counted:
  %i = phi i32 [ 0, %take ], [ %next, %counted ]
  %value = load atomic i32, ptr %counter monotonic, align 4
  store i32 %value, ptr %output
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %counted, label %exit
exit:
  ret void
}
