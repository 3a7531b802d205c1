//! An edit that reaches a kernel is never missed, and one that does not lowers nothing.

use std::fs;

use crate::os;
use crate::project::Project;
use crate::run::{Run, assert_has, has_vulkan};

#[test]
fn a_session_of_edits_on_a_device() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("session");
    let run = || {
        let captured = project.sycl("run -v").succeeds();
        (captured.stdout.trim().to_owned(), captured.lowered())
    };
    let (first, lowered) = run();
    assert_eq!(first, "140 400");
    assert!(lowered >= 1);

    project.edit("src/kernel.rs", "+ 100", "+ 200");
    assert_eq!(run(), ("240 400".into(), 1), "an edit to the kernel");
    project.edit("maths/src/lib.rs", "x * 2", "x * 3");
    assert_eq!(run(), ("260 400".into(), 1), "an edit to a function in another crate");
    project.edit("src/main.rs", "|_| 20", "|_| 10");
    assert_eq!(run(), ("230 100".into(), 0), "an edit to host code");
    project.edit(
        "src/kernel.rs",
        "    let scrambled",
        "    let input = input + 1;\n\n    let scrambled",
    );
    assert_eq!(run(), ("233 100".into(), 0), "an edit that moves the kernel down");
    project.edit("maths/src/lib.rs", "x * 3", "x * 2");
    assert_eq!(run(), ("222 100".into(), 0), "an edit undone");

    // The image is the cached one, but its failure must name the line as it is now.
    project.edit("src/main.rs", "|_| 10", "|_| u32::MAX / 2 - 1");
    let failure = project.sycl("run -v").fails();
    assert_eq!(failure.lowered(), 0);
    assert_has(&failure.stderr, &os::native("src/kernel.rs:8:"));
}

#[test]
fn an_optimised_incremental_build_misses_no_edit() {
    let project = Project::bare("optimised");
    let build = || project.sycl("build --config profile.dev.opt-level=2").succeeds();
    build();
    project.edit("maths/src/lib.rs", "1110001", "1110003");
    build();
    project.assert_images_have(1110003);
    project.edit("src/main.rs", "2220001", "2220003");
    build();
    project.assert_images_have(1110003);
    project.assert_images_have(2220003);
}

#[test]
fn a_cdylib_builds_after_its_dependencies_change() {
    let project = Project::bare("library");
    project.write(
        "src/lib.rs",
        &project.read("src/main.rs").replace("fn main", "#[unsafe(no_mangle)] fn run"),
    );
    project.edit("Cargo.toml", "[features]", "[lib]\ncrate-type = [\"cdylib\"]\n[features]");
    project.sycl("build --lib").succeeds();
    project.edit("maths/Cargo.toml", "edition", "version = \"2.0.0\"\nedition");
    project.edit("maths/src/lib.rs", "1110001", "1110003");
    project.sycl("build --lib").succeeds();
    let mut inspect = crate::run::sycl("inspect --image nvptx");
    assert_has(
        &inspect.arg(project.target.join("debug").join(os::library("library"))).succeeds().stdout,
        "1110003",
    );
}

#[test]
fn a_kernel_that_is_deleted_leaves_the_table() {
    let project = Project::bare("deleted");
    project.write("src/extra.rs", "pub fn run() { sycl_abi::kernel(|x| !x); }");
    project.edit("src/main.rs", "fn main() {", "mod extra;\nfn main() { extra::run();");
    project.sycl("build").succeeds();
    assert_has(&project.summary(), "2 kernels");
    project.edit("src/main.rs", "mod extra;\nfn main() { extra::run();", "fn main() {");
    project.sycl("build").succeeds();
    assert_has(&project.summary(), "1 kernel ");
}

#[test]
fn an_edit_survives_a_build_that_fails() {
    let project = Project::bare("failing");
    project.sycl("build").succeeds();
    // The first stops rustc before code generation, the second after it.
    let faults = ["let () = 1;", "unsafe extern \"C\" { safe fn absent(); } absent();"];
    for (mark, fault) in (2220010..).zip(faults) {
        let good = project.read("src/main.rs");
        let good = format!("const MARK: u32 = {mark};\n{}", good.split_once('\n').unwrap().1);
        project.write("src/main.rs", &good.replace("std::env", &format!("{fault} std::env")));
        project.sycl("build").fails();
        project.write("src/main.rs", &good);
        project.sycl("build").succeeds();
        project.assert_images_have(mark);
    }
}

#[test]
#[cfg(unix)]
fn an_edit_survives_a_build_that_is_killed() {
    let project = Project::bare("killed");
    project.sycl("build").succeeds();
    // rustc updates its incremental cache, and the wrapper dies before it can take in the bitcode.
    let killer = project.script("killer", r#""$@" || exit; [ "$3" != maths ] || kill -9 $PPID"#);
    project.edit("maths/src/lib.rs", "1110001", "1110003");
    assert_has(&project.sycl("build").env("RUSTC_WRAPPER", killer).fails().stderr, "SIGKILL");
    project.sycl("build").succeeds();
    project.assert_images_have(1110003);
}

#[test]
fn a_crate_whose_bitcode_is_gone_is_an_error() {
    let project = Project::bare("gone");
    fs::remove_dir_all(project.bitcode_of("maths").join("units")).unwrap();
    project.edit("src/main.rs", "2220001", "2220003");
    let captured = project.sycl("build").fails();
    assert_has(
        &captured.stderr,
        "error: the crate `maths` is linked in, but its bitcode is missing",
    );
    assert_has(&captured.stderr, "cargo clean");
}

#[test]
fn a_prebuilt_rlib_is_an_error() {
    let project = Project::bare("prebuilt");
    project.write("closed.rs", "pub fn secret() {}");
    let mut rustc = crate::run::command("rustc");
    rustc.args(["--crate-type=rlib", "closed.rs"]).current_dir(&project.root).succeeds();
    project.edit(
        "src/main.rs",
        "fn main() {",
        "extern crate closed;\nfn main() { closed::secret();",
    );
    let captured = project.sycl("build").env("RUSTFLAGS", "-L .").fails();
    assert_has(
        &captured.stderr,
        "error: the crate `closed` is linked in, but its bitcode is missing",
    );
}
