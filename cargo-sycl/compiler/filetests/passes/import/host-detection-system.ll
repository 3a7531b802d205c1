; Linux and macOS report no features of the processor, so a cache of their answer folds. Other questions stay.
; RUN: host-after-inlining
; CHECK: define i64 @on_linux
; CHECK-NOT: store
; CHECK: @getauxval(i64 6)
; CHECK: define i32 @on_macos
; CHECK: @llvm.memset
; CHECK-NOT: @feature
; CHECK: @sysctlbyname(ptr @processors
@cache = global i64 -1
@feature = constant [25 x i8] c"hw.optional.arm.FEAT_DIT\00"
@processors = constant [8 x i8] c"hw.ncpu\00"

declare i64 @getauxval(i64)
declare i32 @sysctlbyname(ptr, ptr, ptr, ptr, i64)

define i64 @on_linux() convergent {
entry:
  %capabilities = call i64 @getauxval(i64 16)
  store atomic i64 %capabilities, ptr @cache monotonic, align 8
  %page.size = call i64 @getauxval(i64 6)
  ret i64 %page.size
}

define i32 @on_macos(ptr %answer, ptr %size) convergent {
entry:
  %first = call i32 @sysctlbyname(ptr @feature, ptr %answer, ptr %size, ptr null, i64 0)
  %second = call i32 @sysctlbyname(ptr @processors, ptr %answer, ptr %size, ptr null, i64 0)
  %status = or i32 %first, %second
  ret i32 %status
}
