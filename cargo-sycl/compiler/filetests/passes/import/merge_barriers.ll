; Jump threading has copied a barrier into both arms of a branch. The copies have one source location, so they become
; one call, followed by a switch back to each arm.
; RUN: merge-barriers llvm<mem2reg>
; CHECK-NOT: @sycl.barrier
; CHECK: store i32 2
; CHECK: call void @sycl.barrier(
; CHECK: switch i32
; CHECK-NOT: @sycl.barrier
define void @function(i1 %condition, ptr %output) convergent !dbg !4 {
entry:
  br i1 %condition, label %then, label %else
then:
  call void @sycl.barrier(ptr null), !dbg !DILocation(line: 7, scope: !4)
  store i32 1, ptr %output
  ret void
else:
  call void @sycl.barrier(ptr null), !dbg !DILocation(line: 7, scope: !4)
  store i32 2, ptr %output
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "function", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
