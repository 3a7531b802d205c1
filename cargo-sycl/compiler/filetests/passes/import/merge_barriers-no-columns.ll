; Debug information for MSVC has no columns. Of three barriers on one line, the two with the same `Location` are merged.
; RUN: merge-barriers
; CHECK: other:
; CHECK: call void @sycl.barrier(ptr @column_40)
; CHECK: phi ptr [ @column_9,
; CHECK-NOT: @column_40
; CHECK: switch
@file = constant [8 x i8] c"main.rs\00"
@column_9 = constant <{ ptr, i64, i32, i32 }> <{ ptr @file, i64 7, i32 7, i32 9 }>
@column_40 = constant <{ ptr, i64, i32, i32 }> <{ ptr @file, i64 7, i32 7, i32 40 }>

define void @function(i32 %path) convergent !dbg !4 {
entry:
  switch i32 %path, label %other [ i32 0, label %original
                                   i32 1, label %copy ]
original:
  call void @sycl.barrier(ptr @column_9), !dbg !DILocation(line: 7, scope: !4)
  ret void
copy:
  call void @sycl.barrier(ptr @column_9), !dbg !DILocation(line: 7, scope: !4)
  ret void
other:
  call void @sycl.barrier(ptr @column_40), !dbg !DILocation(line: 7, scope: !4)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "function", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
