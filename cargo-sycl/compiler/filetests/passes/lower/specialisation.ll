; The divisor is marked, and the float beside it is not. What could fold to a float with it is hidden.
; RUN: specialisation
; CHECK: parameter: 1, mask: 4294967295
; CHECK: @sycl.specialisable(
; CHECK: bitcast i32 %bits to float
; CHECK: uitofp i32 %column to float
; CHECK: xor i32 %size
; CHECK: bitcast float %angle to i32
; CHECK: approximate_cos(float %scale)
define void @main_kernel(ptr %out) {
  %header = call i64 @sycl.launch_word(i32 0)
  %word = call i64 @sycl.launch_word(i32 80)
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %size = trunc i64 %word to i32
  %upper = lshr i64 %word, 32
  %bits = trunc i64 %upper to i32
  %scale = bitcast i32 %bits to float
  %column = urem i32 %id, %size
  %x = uitofp i32 %column to float
  %width = uitofp i32 %size to float
  %is_large = icmp ugt i32 %size, 100
  %angle = select i1 %is_large, float 1.5, float 2.5
  %sine = call float @sycl.approximate_sin(float %angle)
  %cosine = call float @sycl.approximate_cos(float %scale)
  store volatile float %x, ptr %out
  store volatile float %width, ptr %out
  store volatile float %sine, ptr %out
  store volatile float %cosine, ptr %out
  ret void
}
