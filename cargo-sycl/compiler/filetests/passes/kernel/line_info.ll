; An instruction that was inlined from the library moves to the user's line that called it. One that is only the
; library's gets no line.
; RUN: print<lines>
; CHECK: %inlined at line 500, inlined at line 12
; RUN: line-info print<lines>
; CHECK: RUN: line-info
; CHECK-NOT: line 99
; CHECK: %own at line 11
; CHECK: %inlined at line 12
; CHECK-NOT: inlined
define void @main_kernel(i32 %x) !dbg !4 {
entry:
  %library = add i32 %x, 1, !dbg !7
  %own = add i32 %x, 2, !dbg !DILocation(line: 11, scope: !5, inlinedAt: !7)
  %inlined = add i32 %x, 3, !dbg !DILocation(line: 500, scope: !6, inlinedAt: !8)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "_RINvNtC8sycl_abi5entry5entryhE", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!5 = distinct !DISubprogram(linkageName: "_RNvC3app6kernel", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!6 = distinct !DISubprogram(linkageName: "_RNvC4core5index", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!7 = !DILocation(line: 99, scope: !4)
!8 = !DILocation(line: 12, scope: !5, inlinedAt: !7)
