; A search of at most 512 slots is lock-free, although the kernel also stores to them. A loop that repeats it until it
; finds the key waits for another work-item.
; RUN: print<spin-loops>
; CHECK: spins: again
; CHECK: lock-free: probe
declare i32 @llvm.umin.i32(i32, i32)
define void @main_kernel(ptr %table, i32 %slots, i32 %key) {
entry:
  %most = call i32 @llvm.umin.i32(i32 %slots, i32 512)
  br label %again
again:
  br label %probe
probe:
  %left = phi i32 [ %most, %again ], [ %fewer, %next ]
  %index = phi i32 [ %key, %again ], [ %following, %next ]
  %slot = getelementptr i32, ptr %table, i32 %index
  %found = load atomic i32, ptr %slot monotonic, align 4
  %is_ours = icmp eq i32 %found, %key
  br i1 %is_ours, label %exit, label %next
next:
  %following = add i32 %index, 1
  %fewer = add i32 %left, -1
  %is_last = icmp eq i32 %fewer, 0
  %is_free = icmp eq i32 %found, 0
  %is_absent = or i1 %is_free, %is_last
  br i1 %is_absent, label %again, label %probe
exit:
  store atomic i32 %slots, ptr %table monotonic, align 4
  ret void
}
