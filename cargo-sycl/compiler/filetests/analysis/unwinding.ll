; Both kernels run a destructor when they unwind. That of `entry::<u16>` calls `std::sync::lock`, so only
; `entry::<u8>` is known to unwind without threads or locks.
; RUN: print<unwinding>
; CHECK-NOT: u16
; CHECK: thread-free: sycl_abi::entry::entry::<u8>
declare i32 @personality(...)
declare void @may_panic()
declare void @_RNvNtC3std4sync4lock()

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) personality ptr @personality {
entry:
  invoke void @may_panic() to label %exit unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @plain_destructor()
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @_RINvNtC8sycl_abi5entry5entrytE(ptr %arguments) personality ptr @personality {
entry:
  invoke void @may_panic() to label %exit unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @locking_destructor()
  resume { ptr, i32 } %exception
exit:
  ret void
}

define internal void @plain_destructor() {
  ret void
}

define internal void @locking_destructor() {
  call void @_RNvNtC3std4sync4lock()
  ret void
}
