//! Each thing that a device cannot do has its own error, at the user's line, with a remedy.

use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;

use crate::os;
use crate::project::Project;
use crate::run::Run;

pub(crate) const KERNELS: &str = include_str!("../fixtures/refused/main.rs");

/// The errors of a build, in the order of their lines, without what depends on the toolchain's library.
pub(crate) fn errors(project: &Project, options: &str) -> String {
    let captured = project.sycl(&format!("build --message-format=json {options}")).fails();
    let mut errors = Vec::new();
    for line in captured.stdout.lines() {
        let Message::CompilerMessage(found) = serde_json::from_str(line).unwrap() else { continue };
        let error = found.message;
        if error.level != DiagnosticLevel::Error {
            continue;
        }
        let span = error.spans.iter().find(|span| span.is_primary);
        let span = span.unwrap_or_else(|| panic!("no line: {:?}", error.rendered));
        let (file, line) = (span.file_name.replace('\\', "/"), span.line_start);
        assert_eq!(file, "src/main.rs", "{:?}", error.rendered);
        let source = span.text.first().map_or("", |line| line.text.trim());
        let mut text = format!("error: {}\n  {file}:{line}: {source}\n", error.message);
        for child in &error.children {
            let kept = |line: &&str| !line.starts_with(' ') || line.contains(" at src/");
            let message = child.message.replace("src\\", "src/");
            message.lines().filter(kept).for_each(|line| text += &format!("  {line}\n"));
        }
        errors.push((line, text));
    }
    errors.sort();
    errors.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n")
}

/// The message and the line of each of those.
pub(crate) fn headlines(errors: &str) -> Vec<String> {
    errors.split("\n\n").map(|error| error.lines().take(2).collect()).collect()
}

/// Those of the snapshot, for a project that is called `name`.
pub(crate) fn headlines_on_linux(name: &str) -> Vec<String> {
    let snapshot = include_str!(
        "snapshots/command__refusals__every_kernel_of_one_build_is_refused_optimised_or_not.snap"
    );
    // Git may have given it Windows' line ends.
    let snapshot = snapshot.replace('\r', "").replace("refused::", &format!("{name}::"));
    headlines(snapshot.split_once("\n---\n").unwrap().1)
}

#[test]
fn every_kernel_of_one_build_is_refused_optimised_or_not() {
    let project = Project::app("refused");
    project.write("src/main.rs", KERNELS);
    let plain = errors(&project, "");
    if os::HAS_COLUMNS {
        insta::assert_snapshot!(plain);
    } else {
        assert_eq!(headlines(&plain), headlines_on_linux("refused"));
    }

    // Only this crate is built again, with the settings of a release build.
    let settings = ["opt-level=3", "debug-assertions=false", "overflow-checks=false"];
    let options = settings.map(|setting| format!("--config profile.dev.package.refused.{setting}"));
    let optimised = errors(&project, &options.join(" "));
    assert_eq!(headlines(&optimised), headlines(&plain));
}
