//! The command line, what the command prints, and bad input.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::os;
use crate::project::Project;
use crate::run::{self, Run, assert_has};

#[test]
fn progress_is_in_cargos_style() {
    let project = Project::bare("progress");
    let captured = project.sycl("build").succeeds();
    let line = "    Lowering 1 kernel of progress (nvptx, spirv-vulkan, spirv-kernel, cpu)\n";
    assert_has(&captured.stderr, &format!("{line}    Finished"));

    project.edit("src/main.rs", "2220001", "2220003");
    let captured = project.sycl("build --color always").succeeds();
    assert_has(&captured.stderr, "\x1b[1m\x1b[92m    Lowering\x1b[0m 1 kernel");

    project.edit("src/main.rs", "2220003", "2220004");
    assert_eq!(project.sycl("build -q").succeeds().stderr, "");
    project.edit("src/main.rs", "2220004", "2220005");
    assert_eq!(project.sycl("build").env("CARGO_TERM_QUIET", "true").succeeds().stderr, "");
}

#[test]
fn run_passes_on_arguments_and_the_exit_status() {
    let project = Project::bare("passing");
    assert_eq!(project.sycl("run -- --targets -q").succeeds().stdout, "--targets\n-q\n");
    project.edit("src/main.rs", "std::env", "std::process::exit(7); std::env");
    assert_eq!(project.sycl("run").capture().code, Some(7));
    project.edit("src/main.rs", "exit(7)", "abort()");
    assert_eq!(project.sycl("run").capture().code, os::ABORT_CODE);
}

#[test]
fn a_request_to_terminate_reaches_the_program() {
    let project = Project::bare("terminated");
    project.edit(
        "src/main.rs",
        "std::env",
        "println!(); std::io::stdin().lines().count(); std::env",
    );
    let mut command = project.sycl("run -q");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _input_stays_open = child.stdin.take();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(output.next().is_some());
    os::terminate(child);
    assert!(output.next().is_none(), "the program has ended too");
}

/// Asserts that the command says only this error, and how to put it right.
#[track_caller]
pub(crate) fn assert_one_error(command: &mut std::process::Command, message: &str, help: &str) {
    let captured = command.fails().stderr;
    assert!(
        captured.starts_with("error: ") && captured.matches("error:").count() == 1,
        "{captured}"
    );
    assert_has(captured.lines().next().unwrap(), message);
    assert_has(captured.split_once("help: ").unwrap_or_default().1, help);
}

#[test]
fn a_bad_target_is_one_error() {
    let project = Project::bare("mistaken");
    let help = "`nvptx`, `spirv` and `cpu`";
    for (list, message) in [
        ("nvptx,amdgpu", "unknown target `amdgpu`"),
        ("cpu-avx", "unknown target `cpu-avx`"),
        (",", "the list of targets is empty"),
    ] {
        assert_one_error(&mut project.sycl(&format!("build --targets {list}")), message, help);
    }
    project.edit(
        "Cargo.toml",
        "[features]",
        "[package.metadata.sycl]\ntargets = ['ptx']\n[features]",
    );
    assert_one_error(
        &mut project.sycl("build"),
        "Cargo.toml is not valid: unknown target `ptx`",
        help,
    );
}

#[test]
fn no_project_or_no_such_command_is_one_error() {
    let outside = tempfile::tempdir().unwrap();
    assert_one_error(
        run::sycl("build").current_dir(&outside),
        "no Cargo project",
        "cargo sycl new",
    );
    assert_one_error(&mut run::sycl("biuld"), "no command `biuld`", "--help");
}

#[test]
fn help_describes_our_option_and_cargos() {
    let help = run::sycl("build --help").succeeds().stdout;
    assert_has(&help, "--targets <LIST>");
    assert_has(&help, "--release");
}
