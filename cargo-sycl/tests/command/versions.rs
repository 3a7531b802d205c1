//! A library of another version than the command's.

use sycl_abi::table::VERSION;

use crate::project::Project;
use crate::run::{self, Run, assert_has};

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
        let captured = build(contract).fails().stderr;
        assert_has(
            &captured,
            &format!("error: this program's sycl-core is too {age} for cargo-sycl"),
        );
        assert_has(&captured, &format!("help: upgrade {older}"));
    }
    build(VERSION).succeeds();
}

#[test]
#[cfg_attr(target_env = "msvc", ignore = "an executable has no symbols")]
fn the_real_library_states_its_version() {
    let symbols = run::command("nm").arg(crate::project::launcher()).succeeds().stdout;
    assert_has(&symbols, "8sycl_abi5table8CONTRACT");
    assert_has(&symbols, &format!("8sycl_abi5table8contractKm{VERSION:x}_"));
}
