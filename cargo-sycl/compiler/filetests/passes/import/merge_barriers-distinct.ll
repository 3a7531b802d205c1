; Barriers on different source lines are different barriers, and are not merged.
; RUN: merge-barriers
; CHECK: then:
; CHECK: call void @sycl.barrier(
; CHECK: else:
; CHECK: call void @sycl.barrier(
; CHECK-NOT: switch
define void @function(i1 %condition) convergent !dbg !4 {
entry:
  br i1 %condition, label %then, label %else
then:
  call void @sycl.barrier(ptr null), !dbg !DILocation(line: 7, scope: !4)
  ret void
else:
  call void @sycl.barrier(ptr null), !dbg !DILocation(line: 9, scope: !4)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "function", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
