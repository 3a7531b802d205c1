; `on_device` is true, so the host's side of the branch is removed. So is the landing pad.
; RUN: collect
; CHECK-NOT: personality
; CHECK: br label %device
; CHECK: call void @on_device()
; CHECK-NOT: @on_host
; CHECK-NOT: landingpad
declare i1 @_RNvNtC8sycl_abi10intrinsics9on_device()
declare i32 @personality(...)
declare void @on_device()
declare void @on_host()

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) personality ptr @personality {
entry:
  %is_device = call i1 @_RNvNtC8sycl_abi10intrinsics9on_device()
  br i1 %is_device, label %device, label %host
device:
  invoke void @on_device() to label %exit unwind label %cleanup
host:
  call void @on_host()
  br label %exit
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
exit:
  ret void
}
