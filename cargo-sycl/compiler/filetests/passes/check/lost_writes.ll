; Of three calls of a `get`, the first is of the user's own method and the second is only read. The third, which rustc
; has inlined, is of an accessor's and is assigned to.
; RUN: lost-writes
; CHECK: error: this assignment is lost
; CHECK: at line 4
declare ptr @_RNvMC3appNtC3app4Grid3get()
declare float @_RNvMC15sycl_device_libNtC15sycl_device_lib5Write3get()

define void @_RNvC3app6kernel(ptr %element) !dbg !4 {
entry:
  %own = call ptr @_RNvMC3appNtC3app4Grid3get(), !dbg !DILocation(line: 2, column: 10, scope: !4)
  %read = call float @_RNvMC15sycl_device_libNtC15sycl_device_lib5Write3get(), !dbg !DILocation(line: 3, column: 19, scope: !4)
  %copy = load float, ptr %element, !dbg !DILocation(line: 40, scope: !5, inlinedAt: !DILocation(line: 4, column: 12, scope: !4))
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "filetests/passes/check/lost_writes.rs.in", directory: "")
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(linkageName: "_RNvC3app6kernel", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
!5 = distinct !DISubprogram(linkageName: "_RNvMC15sycl_device_libNtC15sycl_device_lib5Write3get", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
