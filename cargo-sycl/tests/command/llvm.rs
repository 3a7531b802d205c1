//! Finding the LLVM library, and libraries that cannot be used.

use crate::arguments::assert_one_error;
use crate::os;
use crate::project::{Project, library};
use crate::run::{Run, assert_has};

/// The source of `LLVMGetVersion`.
pub(crate) fn version(major: u32) -> String {
    format!(
        "#[unsafe(no_mangle)] extern \"C\" fn LLVMGetVersion(a: &mut u32, b: &mut u32, c: &mut u32) {{
            (*a, *b, *c) = ({major}, 1, 0)
        }}"
    )
}

#[test]
fn a_chosen_library_that_cannot_be_used_is_one_error() {
    let project = Project::bare("chosen");
    let file = os::library("chosen");
    let with_it = |line| {
        let mut command = project.sycl(line);
        command.env("SYCL_LLVM", &file);
        command
    };
    let refused = |message| assert_one_error(&mut with_it("build"), message, "or unset it");
    refused(os::NO_LLVM);
    let path = project.write(&file, &"not a library\n".repeat(1000));
    refused(os::DAMAGED_LLVM);
    library(&path, "", &[]);
    refused("lacks `LLVMGetVersion`");
    library(&path, &version(21), &[]);
    refused("is LLVM 21.1.0, which cannot read the bitcode of rustc's LLVM");

    let captured = with_it("doctor").fails();
    assert_has(&captured.stdout, "FAILED  toolchain");
    assert_has(&captured.stderr, "is LLVM 21.1.0");
}

#[test]
#[cfg(windows)]
fn an_installed_library_that_is_too_old_is_passed_over() {
    use std::env;

    let project = Project::bare("outdated");
    library(&project.write("LLVM/bin/LLVM-C.dll", ""), &version(15), &[]);
    let real = crate::run::llvm();
    let path = env::var_os("PATH").unwrap();
    let path = env::split_paths(&path).chain([real.parent().unwrap().into()]);
    let mut build = project.sycl("build");
    build.env_remove("SYCL_LLVM").env("ProgramFiles", &project.root);
    build.env("PATH", env::join_paths(path).unwrap()).succeeds();
    project.assert_images_have(2220001);
}
