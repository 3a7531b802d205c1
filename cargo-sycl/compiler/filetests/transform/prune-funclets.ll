; MSVC unwinds through funclets. None is left, nor any call in one, although a `catchret` leads back to normal code.
; RUN: prune
; CHECK-NOT: personality
; CHECK: call i32 @may_panic()
; CHECK-NOT: pad
; CHECK-NOT: @destructor
; CHECK: join:
; CHECK-NOT: %handler
declare i32 @__CxxFrameHandler3(...)
declare i32 @may_panic()
declare void @destructor()

define i32 @function() personality ptr @__CxxFrameHandler3 {
entry:
  %value = invoke i32 @may_panic() to label %join unwind label %cleanup
cleanup:
  %outer = cleanuppad within none []
  invoke void @destructor() [ "funclet"(token %outer) ] to label %cleaned unwind label %dispatch
cleaned:
  cleanupret from %outer unwind label %dispatch
dispatch:
  %code = phi i32 [ 1, %cleanup ], [ 2, %cleaned ]
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %caught = catchpad within %switch [ptr null, i32 64, ptr null]
  call void @destructor() [ "funclet"(token %caught) ]
  catchret from %caught to label %join
join:
  %result = phi i32 [ %value, %entry ], [ %code, %handler ]
  ret i32 %result
}
