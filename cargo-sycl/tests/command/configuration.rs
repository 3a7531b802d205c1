//! The user's own settings still apply.

use crate::project::Project;
use crate::run::{Run, assert_has};

#[test]
fn rustflags_linker_and_wrapper_from_a_config_file() {
    let project = Project::bare("configured");
    project.script("my-linker", r#"echo "$@" >> "$0.log"; exec cc "$@""#);
    project.script("my-wrapper", r#"echo "$3" >> "$0.log"; exec "$@""#);
    project.write(
        ".cargo/config.toml",
        "build.rustc-wrapper = './my-wrapper'\n\
         [target.'cfg(unix)']\n\
         linker = './my-linker'\n\
         rustflags = ['--cfg', 'feature=\"other\"']\n",
    );
    project.sycl("build").succeeds();
    project.assert_images_have(2220002);
    assert_has(&project.read("my-linker.log"), "sycl-images.o");
    assert_has(&project.read("my-wrapper.log"), "sycl_abi\nmaths\nconfigured\n");
}

#[test]
fn gnu_ld_keeps_the_images_too() {
    let project = Project::bare("gnu");
    project.sycl("build").env("RUSTFLAGS", "-Clink-arg=-fuse-ld=bfd -Cstrip=symbols").succeeds();
    project.assert_images_have(2220001);
}

#[test]
fn a_wrapper_that_answers_without_bitcode_is_made_up_for() {
    let project = Project::bare("cached");
    // As a compiler cache does on a hit, this gives rustc's outputs but not its temporaries.
    // None holds what is linked.
    let cache = project.script("cache", r#"[ "$3" = cached ] && exec "$@"; "$@" -Csave-temps=no"#);
    for step in [1110001, 1110003] {
        project.edit("maths/src/lib.rs", "1110001", &step.to_string());
        project.sycl("build").env("RUSTC_WRAPPER", &cache).succeeds();
        project.assert_images_have(step);
    }
}

#[test]
fn build_scripts_and_procedural_macros_work_as_usual() {
    let project = Project::bare("generated");
    project.write("build.rs", r#"fn main() { println!("cargo::rustc-env=EXTRA=abc"); }"#);
    project.write(
        "mark/Cargo.toml",
        "[package]\nname = 'mark'\nedition = '2024'\n[lib]\nproc-macro = true",
    );
    project.write(
        "mark/src/lib.rs",
        "use proc_macro::TokenStream as T;\n\
         #[proc_macro] pub fn mark(_: T) -> T { \"2220020\".parse().unwrap() }",
    );
    project.edit("Cargo.toml", "[dependencies]", "[dependencies]\nmark.path = 'mark'");
    project.edit("src/main.rs", "2220001", "mark::mark!() + env!(\"EXTRA\").len() as u32");
    project.sycl("build").succeeds();
    project.assert_images_have(2220023);
}

#[test]
fn folders_and_the_platform_can_be_named() {
    let project = Project::bare("named");
    let mut build =
        project.sycl("build --target host-tuple --target-dir out --manifest-path ../Cargo.toml");
    build.current_dir(project.root.join("src")).succeeds();
    let binary = format!("src/out/{}-unknown-linux-gnu/debug/named", std::env::consts::ARCH);
    assert_has(&project.sycl(&format!("inspect {binary}")).succeeds().stdout, "1 kernel for");
    assert!(!project.target.exists());
}

#[test]
fn a_dump_is_written_even_for_a_fresh_build() {
    let project = Project::bare("dumped");
    project.sycl("build").succeeds();
    project.sycl("build").env("SYCL_DUMP", "my dump").succeeds();
    assert_ne!(std::fs::read_dir(project.root.join("my dump")).unwrap().count(), 0);
}

#[test]
fn a_workspace_wrapper_runs_inside_the_other() {
    let project = Project::bare("wrapped");
    let outer = project.script("outer", r#"echo "$1" >> "$0.log"; exec "$@""#);
    let inner = project.script("inner", r#"exec "$@" --cfg 'feature="other"'"#);
    let wrappers = [("RUSTC_WRAPPER", &outer), ("RUSTC_WORKSPACE_WRAPPER", &inner)];
    project.sycl("build").envs(wrappers).succeeds();
    project.assert_images_have(2220002);
    assert_has(&project.read("outer.log"), inner.to_str().unwrap());
}

#[test]
fn members_of_a_workspace_are_built_at_once_each_for_its_own_targets() {
    let project = Project::bare("members");
    project.write("Cargo.toml", "[workspace]\nmembers = ['nvptx', 'spirv-vulkan']\nresolver = '3'");
    let members = ["nvptx", "spirv-vulkan"];
    for name in members {
        let manifest = format!(
            "package = {{ name = '{name}', edition = '2024', metadata.sycl.targets = ['{name}'] }}
            dependencies = {{ maths.path = '../maths', sycl-abi.path = '../abi' }}
            features.other = []"
        );
        project.write(format!("{name}/Cargo.toml"), &manifest);
        project.write(format!("{name}/src/main.rs"), &project.read("src/main.rs"));
    }
    std::thread::scope(|scope| {
        for (name, profile) in members.into_iter().zip(["debug", "release"]) {
            let mut build = project.sycl("build --workspace");
            build
                .args((profile == "release").then_some("--release"))
                .current_dir(project.root.join(name));
            scope.spawn(move || build.succeeds());
        }
    });
    for (name, profile) in members.into_iter().flat_map(|name| [(name, "debug"), (name, "release")])
    {
        let listing = project.sycl(&format!("inspect target/{profile}/{name}")).succeeds().stdout;
        assert_has(&listing, &format!("1 kernel for {name}\n"));
    }
}
