//! Every kind of program, under every kind of profile, runs its kernels on a device.

use sycl_abi::entry::KernelKey;
use sycl_abi::table::Table;

use crate::os;
use crate::project::Project;
use crate::run::{self, Run, assert_has, has_device, has_vulkan};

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
fn a_cdylib_carries_its_own_images_and_can_be_closed() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("dynamic");
    project.sycl("build --package dynamic-plugin").succeeds();
    let folder = project.target.join("debug");
    let (loader, plugin) =
        (os::executable(folder.join("loader")), folder.join(os::library("dynamic_plugin")));
    run::command("rustc")
        .args(["--edition=2024", "-o"])
        .args([&loader, &project.root.join("plugin/loader.rs")])
        .args(os::link_against(&plugin).iter().map(|word| format!("-Clink-arg={word}")))
        .succeeds();
    assert_eq!(run::command(loader).env("SYCL_DEVICE", "vulkan").succeeds().stdout, "plugin 47\n");

    let closer = os::executable(project.root.join("closer"));
    let source = project.root.join("plugin/closer.rs");
    run::command("rustc").args(["--edition=2024", "-o"]).args([&closer, &source]).succeeds();
    for device in
        ["opencl:0", "vulkan:0", "cpu:0", "host:0"].into_iter().filter(|id| has_device(id))
    {
        let mut run = run::command(&closer);
        run.arg(&plugin).env("SYCL_DEVICE", device);
        assert_eq!(run.succeeds().stdout, "plugin 47\nplugin 49\n");
    }
}

#[test]
fn an_optimised_program_finds_its_kernel_after_lto_abort_and_strip() {
    finds_its_kernel("finder", "");
}

pub(crate) fn finds_its_kernel(name: &'static str, options: &str) {
    let project = Project::bare(name);
    project.write("src/section.rs", include_str!("../../../sycl-core/src/os/section.rs"));
    project.write("src/main.rs", include_str!("../fixtures/finder.rs"));
    let settings = ["lto='fat'", "panic='abort'", "strip=true"];
    let settings = settings.map(|it| format!(" --config profile.release.{it}")).concat();
    let captured = project.sycl(&format!("run --release{settings} {options}")).succeeds().stdout;
    let (key, section) = captured.split_once('\n').unwrap();
    let section: Vec<u8> = serde_json::from_str(section).unwrap();
    let key = KernelKey(serde_json::from_str(key).unwrap());
    assert!(Table::parse(&section).unwrap().find(key).unwrap().is_some());
}

#[test]
#[ignore = "compiles every dependency again, so it is left to `cargo xtask test --all`"]
fn an_optimised_program_with_lto_abort_and_strip() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("optimised-app");
    // As changes to `dev`, these leave the procedural macros that are built already as they are.
    let settings = ["opt-level=3", "lto='fat'", "panic='abort'", "strip=true"];
    let mut run = project.sycl("run --config profile.dev.package.'*'.opt-level=0");
    settings.iter().for_each(|it| _ = run.args(["--config", &format!("profile.dev.{it}")]));
    assert_eq!(run.succeeds().stdout, "140 400\n");
}

#[test]
fn no_profile_misses_an_edit_to_a_dependency() {
    let project = Project::bare("profiles");
    // Under LTO each link compiles the standard library's runtime again, which is slow if optimised.
    let profiles = [
        ("release", "debug=false"),
        ("release", "lto='fat' panic='abort' strip=true opt-level=0"),
        ("dev", "lto='thin'"),
    ];
    let mut steps = 1110001..;
    for (profile, settings) in profiles {
        let settings = settings.split(' ').map(|it| format!(" --config profile.{profile}.{it}"));
        let line = format!("build --profile {profile}{}", settings.collect::<String>());
        let binary = project.binary(if profile == "dev" { "debug" } else { profile });
        for old in steps.by_ref().take(2) {
            project.edit("maths/src/lib.rs", &old.to_string(), &(old + 1).to_string());
            project.sycl(&line).succeeds();
            let image = run::sycl("inspect --image nvptx").arg(&binary).succeeds().stdout;
            assert_has(&image, &(old + 1).to_string());
        }
    }
}

#[test]
#[cfg(unix)]
fn a_binary_can_be_moved_and_stripped() {
    if !has_vulkan() {
        return;
    }
    let project = Project::app("moved");
    project.sycl("build").succeeds();
    let copy = project.root.join("elsewhere");
    run::command("strip").arg("-o").args([&copy, &project.binary("debug")]).succeeds();
    std::fs::remove_file(project.binary("debug")).unwrap();
    assert_eq!(run::command(copy).env("SYCL_DEVICE", "vulkan").succeeds().stdout, "140 400\n");
}

#[test]
fn install_embeds_images_and_leaves_the_target_folder_alone() {
    let project = Project::bare("installed");
    project.sycl("install --path . --root home --targets nvptx").succeeds();
    let listing =
        project.sycl("inspect").arg(os::executable("home/bin/installed")).succeeds().stdout;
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
    let url = os::url(&project.root);
    project
        .sycl("install remote --root home --git")
        .arg(url)
        .env("CARGO_HOME", project.root.join("cargo home"))
        .env("CARGO_NET_OFFLINE", "false")
        .succeeds();
    let listing = project.sycl("inspect").arg(os::executable("home/bin/remote")).succeeds().stdout;
    assert_has(&listing, "1 kernel for spirv-vulkan, spirv-kernel\n");
}

#[test]
fn a_program_without_kernels_gets_an_empty_table() {
    let project = Project::bare("empty");
    project.write("src/main.rs", "fn main() { maths::step(1); }");
    project.sycl("build").succeeds();
    assert_eq!(project.summary(), "0 kernels for nvptx, spirv-vulkan, spirv-kernel, cpu");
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
    let captured = project.sycl("build --lib").succeeds();
    assert_has(&captured.stderr, "warning: the kernels of `archive` get no images");
}
