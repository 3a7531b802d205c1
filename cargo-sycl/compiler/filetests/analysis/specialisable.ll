; Words 80 and 88 are an address and a length that is only compared with. Word 96 is a divisor beside a step that is
; only added, and 104 a flag of one byte beside a float. Word 112 bounds a loop, and 120 is a stride in it.
; RUN: print<specialisable>
; CHECK-NOT: word 8
; CHECK: word 96: 0xffffffff00000000
; CHECK-NOT: word 96
; CHECK: word 104: 0x00000000000000ff
; CHECK-NOT: word 104
; CHECK: word 112: 0xffffffffffffffff
; CHECK: word 120: 0x00000000ffffffff
define void @main_kernel() {
start:
  %address = call i64 @sycl.launch_word(i32 80)
  %length = call i64 @sycl.launch_word(i32 88)
  %pair = call i64 @sycl.launch_word(i32 96)
  %mixed = call i64 @sycl.launch_word(i32 104)
  %count = call i64 @sycl.launch_word(i32 112)
  %last = call i64 @sycl.launch_word(i32 120)
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %base = inttoptr i64 %address to ptr addrspace(1)
  %step = trunc i64 %pair to i32
  %high = lshr i64 %pair, 32
  %divisor = trunc i64 %high to i32
  %moved = add i32 %id, %step
  %place = urem i32 %moved, %divisor
  %upper = lshr i64 %mixed, 32
  %bits = trunc i64 %upper to i32
  %value = bitcast i32 %bits to float
  %stride = trunc i64 %last to i32
  %flag = trunc i64 %mixed to i1
  %offset = and i64 %address, 15
  %aligned = icmp eq i64 %offset, 0
  br i1 %aligned, label %choose, label %end
choose:
  br i1 %flag, label %loop, label %end
loop:
  %k = phi i64 [0, %choose], [%next, %inside]
  %fits = icmp ult i64 %k, %length
  br i1 %fits, label %inside, label %fail
inside:
  %narrow = trunc i64 %k to i32
  %row = mul i32 %narrow, %stride
  %index = add i32 %row, %place
  %to = getelementptr float, ptr addrspace(1) %base, i32 %index
  store float %value, ptr addrspace(1) %to
  %next = add i64 %k, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %end
fail:
  call void @sycl.fail(i32 0)
  unreachable
end:
  ret void
}
