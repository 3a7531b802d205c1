; `std::process::exit` does not return either, but it is no panic. It stays, for a later check to refuse.
; RUN: simplify
; CHECK-NOT: site
; CHECK: call void @_RNvNtC3std7process4exit(i32 1)
; CHECK-NOT: sycl.fail
declare void @_RNvNtC3std7process4exit(i32) noreturn

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  call void @_RNvNtC3std7process4exit(i32 1)
  unreachable
}
