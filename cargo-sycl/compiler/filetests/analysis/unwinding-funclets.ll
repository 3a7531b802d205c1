; MSVC runs destructors in a chain of funclets. The second of `entry::<u16>` calls one that is unknown.
; RUN: print<unwinding>
; CHECK-NOT: u16
; CHECK: thread-free: sycl_abi::entry::entry::<u8>
; CHECK-NOT: u16
declare i32 @__CxxFrameHandler3(...)
declare void @may_panic()

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @may_panic() to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @plain_destructor() [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
exit:
  ret void
}

define void @_RINvNtC8sycl_abi5entry5entrytE(ptr %destructor) personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @may_panic() to label %exit unwind label %first
first:
  %first_pad = cleanuppad within none []
  cleanupret from %first_pad unwind label %second
second:
  %second_pad = cleanuppad within none []
  call void %destructor() [ "funclet"(token %second_pad) ]
  cleanupret from %second_pad unwind to caller
exit:
  ret void
}

define internal void @plain_destructor() {
  ret void
}
