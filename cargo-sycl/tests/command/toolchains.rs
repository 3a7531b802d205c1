//! Toolchains whose LLVM is absent or broken, played by small libraries.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::arguments::assert_one_error;
use crate::project::Project;
use crate::run::{self, Run, assert_has};

/// Compiles `source` into the shared library `file`.
pub(crate) fn library(file: &Path, source: &str, link_arguments: &[String]) {
    let rust = file.with_file_name("stand_in.rs");
    fs::write(&rust, source).unwrap();
    run::command("rustc")
        .args(["--edition=2024", "--crate-type=cdylib", "-o"])
        .args([file, &rust])
        .args(link_arguments.iter().map(|argument| format!("-Clink-arg={argument}")))
        .succeeds();
    fs::remove_file(rust).unwrap();
}

fn real_libraries() -> PathBuf {
    let sysroot = run::command("rustc").args(["--print", "sysroot"]).succeeds().stdout;
    Path::new(sysroot.trim()).join("lib")
}

/// A rustc that tells `cargo sycl` of a sysroot in the project, which has no LLVM yet.
pub(crate) fn rustc_with_own_sysroot(project: &Project) -> PathBuf {
    fs::create_dir_all(project.root.join("sysroot/lib")).unwrap();
    symlink(real_libraries().join("rustlib"), project.root.join("sysroot/lib/rustlib")).unwrap();
    project.script(
        "my-rustc",
        r#"[ "$1 $2" = "--print sysroot" ] && echo "${0%/*}/sysroot" && shift 2; exec rustc "$@""#,
    )
}

const LLVM: &str = "sysroot/lib/libLLVM.so.0";

#[test]
fn a_toolchain_without_usable_llvm_is_one_error() {
    let project = Project::bare("toolchain");
    let rustc = rustc_with_own_sysroot(&project);
    let refused = |message| {
        assert_one_error(project.sycl("build").env("RUSTC", &rustc), message, "rustup");
    };
    refused("has no LLVM library");
    project.write(LLVM, &"not a library\n".repeat(1000));
    refused("does not load");
    library(&project.root.join(LLVM), "", &[]);
    refused("lacks `LLVM");

    let said = project.sycl("doctor").env("RUSTC", &rustc).fails();
    assert_has(&said.stdout, "FAILED  toolchain");
    assert_has(&said.stderr, "lacks `LLVM");
}

/// Gives the project's sysroot the real LLVM, but for the functions that `source` defines.
pub(crate) fn link_real_llvm(project: &Project, source: &str) {
    let files = fs::read_dir(real_libraries()).unwrap().map(|entry| entry.unwrap().path());
    let mut real = files.filter(|file| file.to_str().unwrap().contains("/libLLVM.so."));
    library(
        &project.root.join(LLVM),
        source,
        &[
            "-Wl,--no-as-needed".into(),
            real.next().unwrap().display().to_string(),
            format!("-Wl,-rpath,{}", real_libraries().display()),
        ],
    );
}

/// Builds with the real LLVM, but for a code generator that does `body`, and returns the errors.
fn build_with_code_generator(name: &'static str, body: &str) -> String {
    let project = Project::bare(name);
    let rustc = rustc_with_own_sysroot(&project);
    let generator = "#[unsafe(no_mangle)] extern \"C\" fn LLVMTargetMachineEmitToMemoryBuffer()";
    link_real_llvm(&project, &format!("{generator} {{ {body} }}"));
    let said = project.sycl("build --targets nvptx").env("RUSTC", rustc).fails().stderr;
    assert!(!said.contains("linking with"), "{said}");
    assert_has(&said, "due to 1 previous error");
    assert_has(&said, "help: ");
    said
}

#[test]
fn a_crash_of_llvm_names_the_kernel() {
    let said = build_with_code_generator("crashed", "std::process::abort()");
    assert_has(&said, "crashed while lowering the kernel `crashed::main::{closure#0}`");
    assert_has(&said, "SIGABRT");
}

#[test]
fn a_fatal_error_of_llvm_names_the_kernel() {
    let body = r#"
        unsafe extern "C" {
            #[link_name = "_ZN4llvm18report_fatal_errorEPKcb"]
            safe fn report_fatal_error(reason: *const std::ffi::c_char, crash: bool);
        }
        report_fatal_error(c"cannot select".as_ptr(), false)"#;
    let said = build_with_code_generator("fatal", body);
    assert_has(&said, "cannot select");
    assert_has(&said, "`fatal::main::{closure#0}`");
}
