//! Rebuilds: the binary always matches the last command, and no command rebuilds more than it must.

use std::{fs, thread};

use crate::os;
use crate::project::Project;
use crate::run::{self, Run, assert_has};

#[test]
fn cargo_and_cargo_sycl_take_turns() {
    let project = Project::bare("turns");
    project.cargo("build").succeeds();
    project.sycl("build").succeeds();
    for _ in 0..2 {
        assert!(project.cargo("build").succeeds().compiled().is_empty());
        assert_has(&project.inspect("").fails().stderr, "holds no kernel images");
        let again = project.sycl("build").succeeds();
        assert!(again.compiled().is_empty() && !again.stderr.contains("Lowering"), "{again:?}");
        project.assert_images_have(2220001);
    }
}

#[test]
fn a_change_of_targets_only_relinks() {
    let project = Project::bare("targets");
    project.sycl("build").succeeds();
    let gives = |options: &str, targets: &str| {
        assert_eq!(project.sycl(&format!("build {options}")).succeeds().compiled(), ["targets"]);
        assert_eq!(project.summary(), format!("1 kernel for {targets}"));
        assert!(project.sycl(&format!("build {options}")).succeeds().compiled().is_empty());
    };
    gives("--targets nvptx", "nvptx");
    gives("--targets spirv", "spirv-vulkan, spirv-kernel");
    gives("", "nvptx, spirv-vulkan, spirv-kernel, cpu");
    project.edit(
        "Cargo.toml",
        "[features]",
        "[package.metadata.sycl]\ntargets = ['nvptx']\n[features]",
    );
    gives("", "nvptx");
    gives("--targets spirv-vulkan", "spirv-vulkan");
}

#[test]
fn a_change_of_feature_or_profile_reaches_the_images() {
    let project = Project::bare("settings");
    project.edit("src/main.rs", "^ MARK", "^ (MARK + 10 * cfg!(debug_assertions) as u32)");
    for (options, mark) in [
        ("", 2220011),
        ("--features other", 2220012),
        ("--config profile.dev.debug-assertions=false", 2220001),
        ("", 2220011),
    ] {
        project.sycl(&format!("build {options}")).succeeds();
        project.assert_images_have(mark);
    }
}

#[test]
fn another_cargo_sycl_relinks_and_lowers_again() {
    let project = Project::bare("upgraded");
    project.sycl("build").succeeds();
    let other = os::executable(project.root.join("cargo-sycl"));
    os::copy_executable(env!("CARGO_BIN_EXE_cargo-sycl").as_ref(), &other);
    let mut build = run::command(&other);
    build.args(["build", "-v"]).current_dir(&project.root).env("CARGO_TARGET_DIR", &project.target);
    let captured = build.succeeds();
    assert_eq!((captured.compiled(), captured.lowered()), (vec!["upgraded"], 1));
    fs::remove_file(other).unwrap();
}

#[test]
fn an_editor_may_check_meanwhile() {
    let project = Project::bare("meanwhile");
    thread::scope(|scope| {
        scope.spawn(|| project.cargo("check").succeeds());
        scope.spawn(|| project.sycl("check").succeeds());
        scope.spawn(|| project.sycl("build").succeeds());
        project.sycl("build").succeeds();
    });
    project.assert_images_have(2220001);
}
