//! The user's own settings still apply.

use crate::os;
use crate::project::Project;
use crate::run::{self, Run, assert_has};

#[test]
fn rustflags_linker_and_wrapper_from_a_config_file() {
    let project = Project::bare("configured");
    project.tool(
        "my-linker",
        &format!("log(&words.join(\" \")); words.insert(0, {:?}.into());", os::LINKER),
    );
    project.tool("my-wrapper", "log(&words[2.min(words.len() - 1)]);");
    project.write(
        ".cargo/config.toml",
        "build.rustc-wrapper = './my-wrapper'\n\
         [target.'cfg(all())']\n\
         linker = './my-linker'\n\
         rustflags = ['--cfg', 'feature=\"other\"']\n",
    );
    project.sycl("build").succeeds();
    project.assert_images_have(2220002);
    assert_has(&project.read("my-linker.log"), "sycl-images.o");
    assert_has(&project.read("my-wrapper.log"), "sycl_abi\nmaths\nconfigured\n");
}

#[test]
#[cfg(unix)]
fn a_linker_on_the_path_that_cannot_be_executed_is_passed_over() {
    use std::env;

    let project = Project::bare("unexecutable");
    project.write("bin/cc", "");
    let path = env::var_os("PATH").unwrap();
    let path = [project.root.join("bin")].into_iter().chain(env::split_paths(&path));
    project.sycl("build").env("PATH", env::join_paths(path).unwrap()).succeeds();
    project.assert_images_have(2220001);
}

#[test]
#[cfg(target_os = "linux")]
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
    let cache = project.tool(
        "cache",
        r#"if !words.contains(&"cached".into()) { words.push("-Csave-temps=no".into()) }"#,
    );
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
    let host = run::command("rustc").args(["--print", "host-tuple"]).succeeds().stdout;
    let binary = os::executable(format!("src/out/{}/debug/named", host.trim()));
    assert_has(&project.sycl("inspect").arg(binary).succeeds().stdout, "1 kernel for");
    assert!(!project.target.exists());
}

#[test]
fn command_lines_may_be_longer_than_the_system_allows() {
    let project = Project::bare("long");
    // For rustc, on either side of Windows' limit, and for the linker.
    for count in [150, 400] {
        let folder = "x".repeat(100);
        let script = format!(
            "fn main() {{ (0..{count}).for_each(|i| println!(\"cargo::rustc-link-search=native={folder} é {{i}}\")) }}"
        );
        project.write("build.rs", &script);
        project.sycl("build").succeeds();
        project.assert_images_have(2220001);
    }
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
    let outer = project.tool("outer", "log(&words[0]);");
    let inner = project.tool("inner", r#"words.push("--cfg=feature=\"other\"".into());"#);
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
        let binary = os::executable(format!("target/{profile}/{name}"));
        let listing = project.sycl("inspect").arg(binary).succeeds().stdout;
        assert_has(&listing, &format!("1 kernel for {name}\n"));
    }
}
