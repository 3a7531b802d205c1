; The analysis is field-sensitive: two pointers in one struct stay apart, also across a memcpy.
; RUN: print<points-to>
; CHECK: %first: [%a Offsets { start: 0, stride: 0 }]
; CHECK: %second: [%b Offsets { start: 4, stride: 0 }]
; CHECK-NOT: host address
define void @main_kernel(ptr %arguments) {
entry:
  %a = alloca i32
  %b = alloca [2 x i32]
  %pair = alloca [2 x ptr]
  %copy = alloca [2 x ptr]
  store ptr %a, ptr %pair
  %pair.1 = getelementptr ptr, ptr %pair, i64 1
  %b.1 = getelementptr i32, ptr %b, i64 1
  store ptr %b.1, ptr %pair.1
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %pair, i64 16, i1 false)
  %first = load ptr, ptr %copy
  %copy.1 = getelementptr ptr, ptr %copy, i64 1
  %second = load ptr, ptr %copy.1
  store i32 0, ptr %first
  store i32 0, ptr %second
  ret void
}
