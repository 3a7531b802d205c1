//! A library or a toolchain of another version than the command's.

use sycl_abi::table::VERSION;

use crate::project::Project;
use crate::run::{self, Run, assert_has};
use crate::toolchains::{link_real_llvm, rustc_with_own_sysroot};

#[test]
fn another_release_works_or_says_which_to_upgrade() {
    let project = Project::bare("versions");
    let library = project.read("abi/src/lib.rs");
    let build = |contract: u32| {
        let table = format!(
            "mod table {{
                #[used] static CONTRACT: extern \"C\" fn() = contract::<{contract}>;
                extern \"C\" fn contract<const VERSION: u32>() {{}}
            }}"
        );
        project.write("abi/src/lib.rs", &(library.clone() + &table));
        project.sycl("build --release")
    };
    for (contract, age, older) in
        [(VERSION - 1, "old", "sycl-core"), (VERSION + 1, "new", "cargo-sycl")]
    {
        let said = build(contract).fails().stderr;
        assert_has(&said, &format!("error: this program's sycl-core is too {age} for cargo-sycl"));
        assert_has(&said, &format!("help: upgrade {older}"));
    }
    build(VERSION).succeeds();
}

#[test]
fn the_real_library_states_its_version() {
    let symbols = run::command("nm").arg(crate::project::launcher()).succeeds().stdout;
    assert_has(&symbols, "8sycl_abi5table8CONTRACT");
    assert_has(&symbols, &format!("8sycl_abi5table8contractKm{VERSION:x}_"));
}

#[test]
fn an_unknown_toolchain_is_tried_and_named_if_it_fails() {
    let project = Project::bare("future");
    let rustc = rustc_with_own_sysroot(&project);
    link_real_llvm(&project, "");
    project.script("sysroot/bin/rustc", "echo 'release: 1.999.0'; echo 'LLVM version: 99.1.0'");
    let said = project.sycl("build").env("RUSTC", &rustc).succeeds().stderr;
    assert!(!said.contains("1.999"), "{said}");

    let call = "unsafe extern \"C\" { safe fn getpid() -> u32; } x ^ getpid()";
    project.edit("maths/src/lib.rs", "x.wrapping_mul(1110001)", call);
    let said = project.sycl("build").env("RUSTC", &rustc).fails().stderr;
    assert_has(&said, "has not been tested with rustc 1.999.0 and its LLVM 99.1.0");
}
