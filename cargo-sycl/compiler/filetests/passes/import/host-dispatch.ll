; An optional instruction becomes a panic in a crate that detects features. In any other it stays, to be refused.
; RUN: host host-after-inlining
; CHECK: `crc` chose instructions that only the host's processor has
; CHECK: define i32 @detects
; CHECK: @sycl.panic
; CHECK-NOT: @llvm.x86
; CHECK: define i32 @assumes
; CHECK: @llvm.x86.sse42.crc32.32.32
declare i1 @_RNvNtC10std_detect21__is_feature_detected6sse4_2()
declare i32 @llvm.x86.sse42.crc32.32.32(i32, i32)

define i32 @detects(ptr %choice, ptr %other, i32 %word) convergent !dbg !4 {
entry:
  %has = call i1 @_RNvNtC10std_detect21__is_feature_detected6sse4_2(), !dbg !DILocation(line: 1, scope: !4)
  store i1 %has, ptr %choice
  %is.chosen = load i1, ptr %other
  br i1 %is.chosen, label %simd, label %portable
simd:
  %sum = call i32 @llvm.x86.sse42.crc32.32.32(i32 0, i32 %word), !dbg !DILocation(line: 2, scope: !4)
  ret i32 %sum
portable:
  ret i32 %word
}

define i32 @assumes(i32 %word) convergent !dbg !5 {
entry:
  %sum = call i32 @llvm.x86.sse42.crc32.32.32(i32 0, i32 %word), !dbg !DILocation(line: 3, scope: !5)
  ret i32 %sum
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "lib.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "_RNvC3crc4hash", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!5 = distinct !DISubprogram(linkageName: "_RNvC3app6kernel", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
