; Dominators and post-dominators of an if-else. An unreachable block is not in the graph.
; RUN: print<cfg>
; CHECK: entry: dominator none, post-dominator join
; CHECK: then: dominator entry, post-dominator join
; CHECK: else: dominator entry, post-dominator join
; CHECK: join: dominator entry, post-dominator Return
; CHECK-NOT: dead
define void @main_kernel(i1 %condition) {
entry:
  br i1 %condition, label %then, label %else
then:
  br label %join
else:
  br label %join
dead:
  br label %join
join:
  ret void
}
