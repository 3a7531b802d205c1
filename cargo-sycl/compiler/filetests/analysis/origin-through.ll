; Origins are traced through a loop's phi, a select and a round trip to an integer. Null adds no origin, and integer
; arithmetic loses it.
; RUN: print<origin>
; CHECK: %cursor: [Buffer]
; CHECK: %either: [WorkGroup, Buffer]
; CHECK: %optional: [Buffer]
; CHECK: %round_trip: [Buffer]
; CHECK: %computed: [Unknown]
define void @main_kernel(i1 %condition) {
entry:
  %buffer = call ptr @sycl.global_address(i64 256)
  %local = call ptr @sycl.local_address(i64 0)
  br label %loop
loop:
  %cursor = phi ptr [ %buffer, %entry ], [ %next, %loop ]
  store i32 0, ptr %cursor
  %next = getelementptr i32, ptr %cursor, i64 1
  br i1 %condition, label %loop, label %exit
exit:
  %either = select i1 %condition, ptr %buffer, ptr %local
  store i32 0, ptr %either
  %optional = select i1 %condition, ptr %buffer, ptr null
  store i32 0, ptr %optional
  %integer = ptrtoint ptr %buffer to i64
  %round_trip = inttoptr i64 %integer to ptr
  store i32 0, ptr %round_trip
  %sum = add i64 %integer, 4
  %computed = inttoptr i64 %sum to ptr
  store i32 0, ptr %computed
  ret void
}
