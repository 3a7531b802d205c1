; An `xor` with a constant is frozen where it is part of an index.
; RUN: workaround<FREEZE_INDEX_XORS,native>
; CHECK: ; nvptx
; CHECK: +  % = freeze i1 %is_not_less
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %a = load i16, ptr %data
  %second = getelementptr i16, ptr %data, i64 1
  %b = load i16, ptr %second
  %is_less = icmp ult i16 %a, %b
  %is_not_less = xor i1 %is_less, true
  %forward = zext i1 %is_less to i64
  %back = sext i1 %is_not_less to i64
  %last = getelementptr inbounds i16, ptr %data, i64 7
  %from = getelementptr i16, ptr %last, i64 %back
  %to = getelementptr i16, ptr %data, i64 %forward
  %key = load i16, ptr %from
  store i16 %key, ptr %to
  ret void
}
