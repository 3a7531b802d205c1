; Windows passes a 128-bit integer by its address, and aborts with an interrupt. What is imported from a DLL, or is
; in a COMDAT, links like anything else.
; RUN: collect
; CHECK-NOT: comdat
; CHECK: load i128, ptr %loaded, align 16
; CHECK: call void @sycl.start_copy(
; CHECK: call void @sycl.panic(ptr null)
; CHECK-NOT: asm
$_RNvC3app6shared = comdat any

@_RNvC3app5TABLE = external dllimport constant i32

declare void @_RNvNtC8sycl_abi10intrinsics10start_copy(ptr, ptr, ptr align 16)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  %loaded = alloca [16 x i8], align 16
  store i128 1, ptr %loaded
  call void @_RNvNtC8sycl_abi10intrinsics10start_copy(ptr %arguments, ptr @_RNvC3app5TABLE, ptr align 16 %loaded)
  call void @_RNvC3app6shared()
  call void asm sideeffect inteldialect "int $$$$0x29", "{cx},~{memory}"(i32 7)
  unreachable
}

define weak_odr void @_RNvC3app6shared() comdat {
  ret void
}
