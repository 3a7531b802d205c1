; The error lists the calls that lead to the refused instruction, both inlined and not. It starts at the user's own
; code, without the library's entry.
; RUN: host-services
; CHECK: error: a kernel cannot call the foreign function `getpid`
; CHECK-NOT: sycl_abi
; CHECK: in app::kernel at line 10
; CHECK: in app::helper at line 20
declare i32 @getpid()

define void @main_kernel(ptr %arguments) !dbg !4 {
entry:
  call void @helper(), !dbg !DILocation(line: 10, scope: !5, inlinedAt: !DILocation(line: 99, scope: !4))
  ret void
}

define internal void @helper() !dbg !6 {
entry:
  %id = call i32 @getpid(), !dbg !DILocation(line: 20, scope: !6)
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
!6 = distinct !DISubprogram(linkageName: "_RNvC3app6helper", file: !2, type: !3, unit: !0, spFlags: DISPFlagDefinition)
