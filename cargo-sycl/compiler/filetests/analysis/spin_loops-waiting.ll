; A spin lock and a loop that polls a flag both wait for another work-item.
; RUN: print<spin-loops>
; CHECK: spins: poll
; CHECK: spins: acquire
; CHECK-NOT: lock-free
define void @main_kernel(ptr %lock, ptr %flag) {
entry:
  br label %acquire
acquire:
  %swap = cmpxchg ptr %lock, i32 0, i32 1 acquire monotonic
  %won = extractvalue { i32, i1 } %swap, 1
  br i1 %won, label %release, label %acquire
release:
  store atomic i32 0, ptr %lock release, align 4
  br label %poll
poll:
  %value = load atomic i32, ptr %flag acquire, align 4
  %is_set = icmp ne i32 %value, 0
  br i1 %is_set, label %exit, label %poll
exit:
  ret void
}
