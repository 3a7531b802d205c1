//! Every kind of program, under every kind of profile, runs its kernels on a device.

use std::fs;

use crate::project::Project;
use crate::run::{self, Run, assert_has, has_vulkan};

#[test]
fn tests_doctests_examples_and_benches() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("kinds");
    let tests = project.sycl("test --workspace").succeeds().stdout;
    assert_has(&tests, "test unit_test ... ok");
    assert_has(&tests, "test integration_test ... ok");
    assert_eq!(
        tests.lines().filter(|l| l.contains("lib.rs - apply") && l.ends_with("ok")).count(),
        2
    );
    assert_eq!(project.sycl("run --example demo").succeeds().stdout, "example 45\n");
    assert_eq!(project.sycl("bench --profile dev --bench speed").succeeds().stdout, "bench 46\n");
}

#[test]
fn a_cdylib_carries_its_own_images() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("dynamic");
    project.sycl("build --package dynamic-plugin").succeeds();
    let loader = project.root.join("loader");
    let library = project.target.join("debug/libdynamic_plugin.so");
    run::command("rustc")
        .args(["--edition=2024", "-o"])
        .args([&loader, &project.root.join("plugin/loader.rs")])
        .arg(format!("-Clink-arg={}", library.display()))
        .succeeds();
    assert_eq!(run::command(loader).env("SYCL_DEVICE", "vulkan").succeeds().stdout, "plugin 47\n");
}

/// Builds under a profile with `settings`, before and after an edit to a dependency.
fn runs_with(name: &'static str, profile: &str, settings: &str) {
    if !has_vulkan() {
        return;
    }
    let project = Project::app(name);
    let settings = settings.split_whitespace().map(|s| format!(" --config profile.{profile}.{s}"));
    let line = format!("run --profile {profile}{}", settings.collect::<String>());
    assert_eq!(project.sycl(&line).succeeds().stdout, "140 400\n");
    project.edit("maths/src/lib.rs", "x * 2", "x * 3");
    assert_eq!(project.sycl(&line).succeeds().stdout, "160 400\n");
}

#[test]
fn release() {
    runs_with("release", "release", "");
}

#[test]
fn thin_lto_in_an_incremental_build() {
    runs_with("thin", "dev", "lto='thin'");
}

#[test]
fn fat_lto_with_abort_and_strip() {
    runs_with("fat", "release", "lto='fat' panic='abort' strip=true");
}

#[test]
fn a_binary_can_be_moved_and_stripped() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("moved");
    project.sycl("build").succeeds();
    let copy = project.root.join("elsewhere");
    run::command("strip").arg("-o").args([&copy, &project.binary("debug")]).succeeds();
    fs::remove_file(project.binary("debug")).unwrap();
    assert_eq!(run::command(copy).env("SYCL_DEVICE", "vulkan").succeeds().stdout, "140 400\n");
}

#[test]
fn install_embeds_images_and_leaves_the_target_folder_alone() {
    let project = Project::bare("installed");
    project.sycl("install --path . --root home --targets nvptx").succeeds();
    let listing = project.sycl("inspect home/bin/installed").succeeds().stdout;
    assert_has(&listing, "1 kernel for nvptx\n");
    assert!(!project.binary("release").exists());
}

#[test]
fn install_from_a_repository_obeys_its_manifest() {
    let project = Project::bare("remote");
    project.edit(
        "Cargo.toml",
        "[features]",
        "[package.metadata.sycl]\ntargets = ['spirv']\n[features]",
    );
    for line in
        ["init", "add .", "-c user.name=a -c user.email=a@b -c commit.gpgsign=false commit -m a"]
    {
        run::command("git").args(line.split(' ')).current_dir(&project.root).succeeds();
    }
    let url = format!("file://{}", project.root.display()).replace(' ', "%20");
    project
        .sycl("install remote --root home --git")
        .arg(url)
        .env("CARGO_HOME", project.root.join("cargo home"))
        .env("CARGO_NET_OFFLINE", "false")
        .succeeds();
    let listing = project.sycl("inspect home/bin/remote").succeeds().stdout;
    assert_has(&listing, "1 kernel for spirv-vulkan\n");
}

#[test]
fn a_program_without_kernels_gets_an_empty_table() {
    let project = Project::bare("empty");
    project.write("src/main.rs", "fn main() { maths::step(1); }");
    project.sycl("build").succeeds();
    assert_eq!(project.summary(), "0 kernels for nvptx, spirv-vulkan");
}

#[test]
fn a_program_without_sycl_is_linked_as_usual() {
    let project = Project::bare("plain");
    project.write("Cargo.toml", "[package]\nname = 'plain'\nedition = '2024'\n[workspace]");
    project.write("src/main.rs", "fn main() {}");
    project.sycl("build").succeeds();
    assert_has(&project.inspect("").fails().stderr, "holds no kernel images");
    assert!(project.sycl("build --targets nvptx").succeeds().compiled().is_empty());
}

#[test]
fn a_static_library_is_warned_that_it_gets_no_images() {
    let project = Project::bare("archive");
    project.edit("Cargo.toml", "[features]", "[lib]\ncrate-type = ['staticlib']\n[features]");
    project.write("src/lib.rs", "");
    let said = project.sycl("build --lib").succeeds();
    assert_has(&said.stderr, "warning: the kernels of `archive` get no images");
}
