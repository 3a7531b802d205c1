; Sub-group operations become a warp's, and each names all 32 lanes.
; RUN: compile<nvptx>
; CHECK: %laneid
; CHECK: shfl.sync.idx.b32
; CHECK: , 3, 31, -1;
; CHECK: shfl.sync.bfly.b32
; CHECK: , 1, 31, -1;
; CHECK: shfl.sync.up.b32
; CHECK: , 2, 0, -1;
; CHECK: vote.sync.ballot.b32
; CHECK: bar.warp.sync
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %lane = call i32 @sycl.lane()
  %broadcast = call i32 @sycl.shuffle(i32 %lane, i32 3)
  %swapped = call i32 @sycl.shuffle_xor(i32 %broadcast, i32 1)
  %earlier = call i32 @sycl.shuffle_up(i32 %swapped, i32 2)
  %is_small = icmp ult i32 %earlier, 10
  %votes = call i32 @sycl.ballot(i1 %is_small, i32 0)
  store i32 %votes, ptr %element
  call void @sycl.sub_group_barrier()
  ret void
}
