; Without an instruction that matches bytes across lanes, there is a ballot for each of the eight bits.
; RUN: emulate<nvptx>
; CHECK-NOT: ballot
; CHECK: @sycl.match_byte(
; RUN: emulate<spirv-vulkan>
; CHECK: @sycl.ballot(i1 true
; CHECK: and i32 %byte, 1
; CHECK: @sycl.ballot(
; CHECK: and i32 %byte, 128
; CHECK: @sycl.ballot(
; CHECK-NOT: match_byte
define i32 @main_kernel(i32 %byte) {
entry:
  %peers = call i32 @sycl.match_byte(i32 %byte)
  ret i32 %peers
}
