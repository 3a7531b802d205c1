; An invoke becomes a call, a branch on a constant becomes a jump, and the blocks that are cut off are emptied.
; RUN: prune
; CHECK-NOT: personality
; CHECK: br label %device
; CHECK: call i32 @on_device()
; CHECK-NOT: @on_host
; CHECK-NOT: landingpad
; CHECK: join:
; CHECK-NOT: %host
declare i32 @personality(...)
declare i32 @on_device()
declare i32 @on_host()

define i32 @function() personality ptr @personality {
entry:
  br i1 true, label %device, label %host
device:
  %device_result = invoke i32 @on_device() to label %join unwind label %cleanup
host:
  %host_result = call i32 @on_host()
  br label %join
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
join:
  %result = phi i32 [ %device_result, %device ], [ %host_result, %host ]
  ret i32 %result
}
