; A static that caches the standard library's answer is folded. One that is merely written after another crate's query,
; or without a test of its old value, is a real variable, and stays to be refused.
; RUN: host host-after-inlining
; CHECK: define i8 @cached
; CHECK-NOT: atomic
; CHECK: define i8 @of_another_crate
; CHECK: load atomic
; CHECK: store atomic
; CHECK: define void @never_tested
; CHECK: store atomic
@_RNvC3crc5CACHE = global i8 0
@_RNvC3app4SEEN = global i8 0
@_RNvC3crc4USED = global i8 0

declare i1 @_RNvNtC10std_detect21__is_feature_detected4avx2()

define i8 @cached() convergent !dbg !4 {
entry:
  %old = load atomic i8, ptr @_RNvC3crc5CACHE monotonic, align 1
  %is.unset = icmp eq i8 %old, 0
  br i1 %is.unset, label %detect, label %end
detect:
  %has = call i1 @_RNvNtC10std_detect21__is_feature_detected4avx2(), !dbg !DILocation(line: 1, scope: !4)
  %new = select i1 %has, i8 2, i8 1
  store atomic i8 %new, ptr @_RNvC3crc5CACHE monotonic, align 1
  br label %end
end:
  %choice = phi i8 [%old, %entry], [%new, %detect]
  ret i8 %choice
}

define i8 @of_another_crate() convergent !dbg !5 {
entry:
  %old = load atomic i8, ptr @_RNvC3app4SEEN monotonic, align 1
  %has = call i1 @_RNvNtC10std_detect21__is_feature_detected4avx2(), !dbg !DILocation(line: 1, scope: !4, inlinedAt: !DILocation(line: 2, scope: !5))
  store atomic i8 1, ptr @_RNvC3app4SEEN monotonic, align 1
  ret i8 %old
}

define void @never_tested() convergent !dbg !6 {
entry:
  %has = call i1 @_RNvNtC10std_detect21__is_feature_detected4avx2(), !dbg !DILocation(line: 3, scope: !6)
  store atomic i8 1, ptr @_RNvC3crc4USED monotonic, align 1
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "lib.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "_RNvC3crc6detect", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!5 = distinct !DISubprogram(linkageName: "_RNvC3app6kernel", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!6 = distinct !DISubprogram(linkageName: "_RNvC3crc4hash", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
