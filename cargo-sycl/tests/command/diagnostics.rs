//! A kernel that cannot be lowered is an error like rustc's own.

use cargo_metadata::Message;
use serde_json::Value;

use crate::os;
use crate::project::Project;
use crate::run::{Run, assert_has};

/// The columns that are underlined in `    x ^ getpid()`: the callee, or else the whole line.
const COLUMNS: (usize, usize) = if os::HAS_COLUMNS { (9, 15) } else { (5, 17) };

/// Where the error of a [`faulty`] project is.
fn place() -> String {
    os::native(&format!("maths/src/lib.rs:4:{}", COLUMNS.0))
}

/// A project whose kernel calls a function, in another crate, that calls C.
fn faulty(name: &'static str) -> Project {
    let project = Project::bare(name);
    let call = "unsafe extern \"C\" { safe fn getpid() -> u32; }\n    x ^ getpid()";
    project.edit("maths/src/lib.rs", "x.wrapping_mul(1110001)", call);
    project
}

#[test]
fn the_error_shows_the_kernel_the_line_the_calls_and_a_remedy() {
    let project = faulty("faulty");
    for _ in 0..2 {
        let captured = project.sycl("build").fails().stderr;
        assert_has(&captured, &format!("--> {}", place()));
        let underline = " ".repeat(COLUMNS.0) + &"^".repeat(COLUMNS.1 - COLUMNS.0);
        assert_has(&captured, &format!("4 |     x ^ getpid()\n  |{underline}"));
        assert_has(&captured, "sycl_abi::kernel(|x| {");
        assert_has(&captured, "note: the kernel is `faulty::main::{closure#0}`");
        let column = if os::HAS_COLUMNS { ":9" } else { "" };
        assert_has(&captured, &os::native(&format!("at src/main.rs:5{column}\n")));
        assert_has(&captured, "= help: ");
        assert_has(
            &captured,
            "could not compile `faulty` (bin \"faulty\") due to 1 previous error",
        );
        assert!(!captured.contains("linking with") && !captured.contains('\x1b'), "{captured}");
    }
    assert!(!project.binary("debug").exists());
    project.edit("maths/src/lib.rs", "getpid()\n", "1110003\n");
    project.sycl("build").succeeds();
    project.assert_images_have(1110003 ^ 2220001);
}

#[test]
fn the_error_names_a_crate_and_the_feature_that_avoids_its_foreign_code() {
    let project = faulty("featured");
    project.edit(
        "maths/Cargo.toml",
        "[dependencies]",
        "[features]\nextra = []\nno-ffi = []\n\n[dependencies]",
    );
    project.edit(
        "maths/src/lib.rs",
        "x ^ getpid()",
        "if cfg!(feature = \"no-ffi\") { x } else { getpid() }",
    );
    let captured = project.sycl("build").fails().stderr;
    assert_has(&captured, "the foreign function `getpid`, as the crate `maths` does");
    assert_has(&captured, "the features of `maths` are all off: `extra`, `no-ffi`");
    assert_has(&captured, "try `features = [\"no-ffi\"]`");
    project.sycl("build --features maths/no-ffi").succeeds();
}

#[test]
fn lines_are_known_without_debug_information() {
    let captured =
        faulty("stripped").sycl("build --release --config profile.release.strip=true").fails();
    assert_has(&captured.stderr, &format!("--> {}", place()));
}

#[test]
fn json_carries_a_compiler_message() {
    let captured = faulty("json").sycl("build --message-format=json").fails();
    let messages: Vec<_> = (captured.stdout.lines())
        .map(|line| serde_json::from_str(line).unwrap())
        .filter_map(|message| match message {
            Message::CompilerMessage(message) => Some(message.message),
            _ => None,
        })
        .collect();
    let [message] = &messages[..] else { panic!("{messages:?}") };
    assert_eq!(serde_json::to_value(message.level).unwrap(), Value::from("error"));
    let span = message.spans.iter().find(|span| span.is_primary).unwrap();
    assert_eq!((&*span.file_name, span.line_start), (&*os::native("maths/src/lib.rs"), 4));
    assert_eq!((span.column_start, span.column_end), COLUMNS);
    assert_has(message.rendered.as_ref().unwrap(), "x ^ getpid()");
}

#[test]
fn the_short_format_is_one_line() {
    let captured = faulty("short").sycl("build -q --message-format=short").fails().stderr;
    assert!(
        captured.starts_with(&format!("{}: error: ", place())) && captured.lines().count() == 2,
        "{captured}"
    );
}

#[test]
fn check_finds_errors_in_programs_and_libraries_and_leaves_no_binary() {
    let project = faulty("checked");
    assert_has(&project.sycl("check").fails().stderr, &format!("--> {}", place()));

    project.write("src/main.rs", "fn main() {}");
    project.sycl("check").succeeds();
    assert!(!project.binary("debug").exists());

    let kernel = "#[inline(never)] pub fn run() { sycl_abi::kernel(|x| step(x) / 2); }";
    project.write("maths/src/lib.rs", &(project.read("maths/src/lib.rs") + kernel));
    let captured = project.sycl("check --package maths").fails().stderr;
    assert_has(&captured, &format!("--> {}", place()));
    assert_has(&captured, "could not compile `maths` (lib)");
}

#[test]
fn a_doctest_shows_the_error() {
    let project = faulty("documented");
    project.write("src/lib.rs", "//! ```\n//! sycl_abi::kernel(|x| maths::step(x) / 2);\n//! ```");
    assert_has(&project.sycl("test --doc").fails().stdout, &format!("--> {}", place()));
}
