; A small function that allocates is inlined like any other. A recursive one is kept whole, with no copy of its first
; call in the kernel.
; RUN: simplify
; CHECK: call ptr @sycl.heap_allocate(i64 8, i64 8)
; CHECK-NOT: i64 16
; CHECK: call void @_RNvC3app4tree(
; CHECK: define
; CHECK: call ptr @sycl.heap_allocate(i64 16, i64 8)
declare ptr @_RNvNtC8sycl_abi10intrinsics13heap_allocate(i64, i64)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @_RNvC3app4leaf(ptr %arguments)
  call void @_RNvC3app4tree(ptr %arguments)
  ret void
}

define void @_RNvC3app4leaf(ptr %out) {
  %block = call ptr @_RNvNtC8sycl_abi10intrinsics13heap_allocate(i64 8, i64 8)
  store ptr %block, ptr %out
  ret void
}

define void @_RNvC3app4tree(ptr %out) {
entry:
  %block = call ptr @_RNvNtC8sycl_abi10intrinsics13heap_allocate(i64 16, i64 8)
  store ptr %block, ptr %out
  %full = icmp eq ptr %block, null
  br i1 %full, label %end, label %more
more:
  call void @_RNvC3app4tree(ptr %block)
  br label %end
end:
  ret void
}
