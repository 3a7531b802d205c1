//! Common mistakes that only the command can explain. These tests compile the real library.

use std::collections::BTreeSet;

use cargo_metadata::Message;

use crate::project::Project;
use crate::run::{Run, assert_has};

#[test]
fn a_kernel_that_borrows_gets_help_and_other_borrows_do_not() {
    let project = Project::app("borrowing");
    project.write("src/main.rs", include_str!("../fixtures/borrowing.rs"));
    let captured = project.sycl("build --message-format=json").fails();
    // A later rustc may refuse one line several times.
    let mut lines = [BTreeSet::new(), BTreeSet::new()];
    for line in captured.stdout.lines() {
        let Message::CompilerMessage(found) = serde_json::from_str(line).unwrap() else { continue };
        let (error, help) = (found.message, "a kernel runs on a device, so it cannot borrow");
        let Some(span) = error.spans.iter().find(|span| span.is_primary) else { continue };
        let has_help = error.children.iter().any(|child| child.message.starts_with(help));
        assert_eq!(error.rendered.as_ref().unwrap().contains(help), has_help);
        assert_eq!(
            span.text[0].text.ends_with("// kernel"),
            has_help,
            "{}",
            error.rendered.unwrap()
        );
        lines[usize::from(has_help)].insert(span.line_start);
    }
    let [others, kernels] = lines.map(|lines| lines.len());
    assert!(others >= 2 && kernels == 6, "{others} other lines and {kernels} of kernels");
}

#[test]
fn an_assignment_to_a_copy_of_an_element_is_refused_optimised_or_not() {
    let project = Project::app("lost");
    project.write("src/main.rs", include_str!("../fixtures/lost_write.rs"));
    for level in [0, 3] {
        // rustc inlines only in a build that is not incremental.
        let profile = "--config profile.dev.package.lost";
        let build = format!("build {profile}.opt-level={level} {profile}.incremental=false");
        let captured = project.sycl(&build).fails().stderr;
        assert_has(&captured, "error: this assignment is lost");
        assert_has(&captured, "pairs.get(i)[0] += own.0[0];");
        assert_has(&captured, "help: change the element itself with `update(");
    }
    project.edit(
        "src/main.rs",
        "pairs.get(i)[0] += own.0[0]",
        "pairs.update(i, |it| it[0] += own.0[0])",
    );
    project.sycl("run").succeeds();
}
