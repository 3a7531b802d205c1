; Each optional device feature is blamed on the first line that uses it, and `f64` on several.
; A byte on the stack needs no 8-bit storage.
; RUN: print<feature-uses>
; CHECK-NOT: Storage8
; CHECK: Float64 at line 11
; CHECK: Float64 at line 12
; CHECK: Storage16 at line 13
; CHECK: LocalAtomics64 at line 14
; CHECK: SubGroups at line 15
define void @main_kernel(double %x) !dbg !4 {
entry:
  %variable = alloca i8
  %buffer = call ptr @sycl.global_address(i64 256)
  %local = call ptr @sycl.local_address(i64 0)
  store i8 0, ptr %variable, !dbg !DILocation(line: 10, scope: !4)
  %sum = fadd double %x, %x, !dbg !DILocation(line: 11, scope: !4)
  %product = fmul double %x, %x, !dbg !DILocation(line: 12, scope: !4)
  store i16 0, ptr %buffer, !dbg !DILocation(line: 13, scope: !4)
  %old = atomicrmw add ptr %local, i64 1 monotonic, !dbg !DILocation(line: 14, scope: !4)
  %lane = call i32 @sycl.lane(), !dbg !DILocation(line: 15, scope: !4)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "_RNvC3app6kernel", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
