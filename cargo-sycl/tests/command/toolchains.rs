//! Toolchains whose LLVM is absent, broken or newer than any that is known, mocked by small libraries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::arguments::assert_one_error;
use crate::llvm::version;
use crate::project::{Project, library};
use crate::run::{self, Run, assert_has};

const LLVM: &str = "llvm/libLLVM.so.0";

/// Gives the project the real LLVM, but for the functions that `source` defines. In those, `real!` is
/// the function that is replaced.
fn mock_llvm(project: &Project, source: &str) {
    const PRELUDE: &str = r#"
        #![allow(unused, non_snake_case)]
        unsafe extern "C" { fn dlsym(handle: isize, name: *const u8) -> usize; }
        macro_rules! real { ($name:ident($($argument:expr),*)) => { unsafe {
            let next = dlsym(-1, concat!(stringify!($name), "\0").as_ptr());
            let next: extern "C" fn($(real!(_ $argument)),*) -> _ = std::mem::transmute(next);
            next($($argument),*)
        } }; (_ $argument:expr) => { _ } }"#;
    let source = source.replace("pub fn ", "#[unsafe(no_mangle)] pub extern \"C\" fn ");
    let (file, real) = (project.write(LLVM, ""), run::llvm());
    let rpath = format!("-Wl,-rpath,{}", real.parent().unwrap().display());
    let arguments = ["-Wl,--no-as-needed".into(), real.display().to_string(), rpath];
    library(&file, &format!("{PRELUDE}{source}"), &arguments);
}

/// A release after all that are tested, which has the pass options of the real one.
fn future_version() -> String {
    let passes = r#"
        pub fn LLVMRunPasses(module: usize, passes: *const std::ffi::c_char, a: usize, b: usize) -> usize {
            let text = unsafe { std::ffi::CStr::from_ptr(passes) }.to_str().unwrap();
            let text = text.replace("no-scalar-pre;", "") + "\0";
            real!(LLVMRunPasses(module, text.as_ptr(), a, b))
        }"#;
    version(99) + passes
}

fn with_mock_llvm(project: &Project, line: &str) -> Command {
    let mut command = project.sycl(line);
    command.env("SYCL_LLVM", LLVM);
    command
}

/// A rustc in a folder like rustup's, which does `special` and otherwise is the real one.
fn rustc_of_rustup(project: &Project, special: &str) -> PathBuf {
    let sysroot = run::command("rustc").args(["--print", "sysroot"]).succeeds().stdout;
    let own = project.root.join("toolchains/mine");
    if !own.exists() {
        fs::create_dir_all(own.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(sysroot.trim(), &own).unwrap();
    }
    let sysroot = r#"[ "$*" = "--print sysroot" ] && exec echo "${0%/*}/toolchains/mine""#;
    project.script("my-rustc", &format!("{sysroot}\n{special}\nexec rustc \"$@\""))
}

#[test]
fn the_library_is_the_one_that_rustc_loads_wherever_that_is() {
    let project = Project::bare("loaded");
    let mut doctor = project.sycl("doctor");
    let captured = doctor.env_remove("SYCL_LLVM").capture().stdout;
    let own = Path::new(captured.split(['(', ')']).nth(1).expect(&captured));

    // As a wrapper script of Nix's might, this makes rustc load a copy from outside its sysroot.
    let copy = project.write(Path::new("else where").join(own.file_name().unwrap()), "");
    fs::copy(own, &copy).unwrap();
    let rustc = r#"exec env LD_LIBRARY_PATH="${0%/*}/else where" "$(rustc --print sysroot)/bin/rustc" "$@""#;
    let captured = doctor.env("RUSTC", project.script("my-rustc", rustc)).capture().stdout;
    assert_has(
        &captured,
        &format!("({}): compiles a kernel", copy.canonicalize().unwrap().display()),
    );
    fs::remove_file(copy).unwrap();
}

#[test]
fn the_advice_fits_the_way_that_rust_was_installed() {
    let project = Project::bare("advice");
    let refused = |special, message, help| {
        let mut build = project.sycl("build");
        build.env_remove("SYCL_LLVM").env("RUSTC", rustc_of_rustup(&project, special));
        assert_one_error(&mut build, message, help);
    };
    let without_llvm = r#"[ "$1" = - ] && { rustc "$@" 2>&1 | grep -v libLLVM >&2; exit 1; }"#;
    refused(without_llvm, "loads no shared LLVM library", "or set `SYCL_LLVM`");
    let absent = r#"[ "$1" = - ] && { rustc "$@" 2>&1 | sed 's/libLLVM/libLLVM-0/'; exit 1; }"#;
    refused(absent, "does not load", "rustup toolchain install mine`");
    refused(r#"[ "$1" = - ] && exec rustc "$@" < /dev/null"#, "cannot ask", "standard input");
    let old = r#"[ "$1" = -vV ] && { rustc -vV | sed 's/^release: .*/release: 1.94.1/'; exit; }"#;
    refused(old, "rustc 1.94.1 is too old", "run `rustup toolchain install 1.");
}

#[test]
fn an_unknown_rustc_is_checked_once_and_named_if_a_kernel_fails() {
    let project = Project::bare("future");
    let new = r#"[ "$1" = -vV ] && { rustc -vV | sed 's/^release: .*/release: 1.999.0/'; exit; }"#;
    let mut build = project.sycl("build");
    build.env("RUSTC", rustc_of_rustup(&project, new));
    assert_has(&build.succeeds().stderr, "Checking rustc 1.999.0 and LLVM");
    let captured = build.succeeds().stderr;
    assert!(!captured.contains("1.999"), "{captured}");

    let call = "unsafe extern \"C\" { safe fn getpid() -> u32; } x ^ getpid()";
    project.edit("maths/src/lib.rs", "x.wrapping_mul(1110001)", call);
    assert_has(&build.fails().stderr, "has not been tested with rustc 1.999.0 and LLVM");
}

#[test]
fn an_llvm_that_numbers_everything_anew_makes_the_same_images() {
    let project = Project::bare("renumbered");
    project.edit(
        "maths/src/lib.rs",
        "x.wrapping_mul(1110001)",
        "(x as f32 * 2.5) as u32 / (x & 7)",
    );
    let images =
        || ["nvptx", "spirv"].map(|it| project.inspect(&format!("--image {it}")).succeeds().stdout);
    project.sycl("build").succeeds();
    let expected = images();

    let shifted = ["ValueKind", "TypeKind", "InstructionOpcode", "ConstOpcode", "ICmpPredicate"];
    let shifted = shifted.map(|name| {
        format!("pub fn LLVMGet{name}(it: usize) -> i32 {{ let n: i32 = real!(LLVMGet{name}(it)); n + 1 }}")
    });
    let built = ["BinOp", "Cast", "ICmp"].map(|name| {
        format!(
            "pub fn LLVMBuild{name}(a: usize, n: i32, b: usize, c: usize, d: usize) -> usize {{
                real!(LLVMBuild{name}(a, n - 1, b, c, d))
            }}"
        )
    });
    mock_llvm(&project, &(future_version() + &shifted.concat() + &built.concat()));
    let captured = with_mock_llvm(&project, "build -v").succeeds();
    assert_has(&captured.stderr, "and LLVM 99.1.0 on a sample");
    assert_eq!(captured.lowered(), 1, "{}", captured.stderr);
    assert_eq!(images(), expected);

    // Another library with the same version number need not make the same images.
    mock_llvm(&project, &future_version());
    assert_eq!(with_mock_llvm(&project, "build -v").succeeds().lowered(), 1);
}

#[test]
fn an_llvm_that_would_miscompile_is_refused_before_the_build() {
    let project = Project::bare("miscompiled");
    for (fault, reason) in [
        (
            "pub fn LLVMConstBitCast(_: usize, ty: usize) -> usize { real!(LLVMConstNull(ty)) }",
            "has lost a constant",
        ),
        (
            r#"pub fn LLVMGetAsString(it: usize, len: *mut usize) -> *const u8 {
                let text: *const u8 = real!(LLVMGetAsString(it, len));
                let is_it = unsafe { std::slice::from_raw_parts(text, *len) } == b"fifteen";
                if is_it { b"sixteen".as_ptr() } else { text }
            }"#,
            "wrong results",
        ),
        (
            r#"pub fn LLVMGetAsString(it: usize, len: *mut usize) -> *const u8 {
                let text: *const u8 = real!(LLVMGetAsString(it, len));
                let is_it = unsafe { std::slice::from_raw_parts(text, *len) }.starts_with(b"\x05item");
                if is_it { b"\x05ITEM \xc0\x04 of \xc0\0".as_ptr() } else { text }
            }"#,
            "is read as `ITEM 63 of 63`",
        ),
        ("pub fn LLVMGetValueKind() -> i32 { 7 }", "does not tell `Argument` from `Function`"),
        (
            "pub fn LLVMParseCommandLineOptions() {} pub fn LLVMTargetMachineOptionsSetABI() {}",
            "it has no 32-bit pointers to work-group memory",
        ),
        ("pub fn LLVMContextCreate() { std::process::abort() }", "crashed"),
        (
            "pub fn LLVMGetConstOpcode() -> i32 { 200 }",
            "LLVM 99.1.0 has an opcode that this compiler does not know",
        ),
    ] {
        mock_llvm(&project, &(future_version() + fault));
        let captured = with_mock_llvm(&project, "build -q").fails().stderr;
        assert_has(&captured, "and LLVM 99.1.0 cannot be used, since a sample kernel fails");
        assert_has(&captured, reason);
        assert_has(&captured, "works with Rust 1.95 to 1.");
        assert!(!project.binary("debug").exists());
    }
}

/// Builds with the real LLVM, but for a code generator that does `body`, and returns the errors.
fn build_with_code_generator(name: &'static str, body: &str) -> String {
    let project = Project::bare(name);
    // On a toolchain that is checked first, the sample's kernels must pass.
    let generator = format!(
        r#"pub fn LLVMTargetMachineEmitToMemoryBuffer(a: usize, b: usize, c: i32, d: usize, e: usize) -> i32 {{
            if std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "{name}") {{ {body} }}
            real!(LLVMTargetMachineEmitToMemoryBuffer(a, b, c, d, e))
        }}"#
    );
    mock_llvm(&project, &generator);
    let captured = with_mock_llvm(&project, "build --targets nvptx").fails().stderr;
    assert!(!captured.contains("linking with"), "{captured}");
    assert_has(&captured, "due to 1 previous error");
    assert_has(&captured, "help: ");
    captured
}

#[test]
fn a_crash_of_llvm_names_the_kernel() {
    let captured = build_with_code_generator("crashed", "std::process::abort()");
    assert_has(&captured, "crashed while lowering the kernel `crashed::main::{closure#0}`");
    assert_has(&captured, "SIGABRT");
}

#[test]
fn a_fatal_error_of_llvm_names_the_kernel() {
    let body = r#"
        unsafe extern "C" {
            #[link_name = "_ZN4llvm18report_fatal_errorEPKcb"]
            safe fn report_fatal_error(reason: *const std::ffi::c_char, crash: bool);
        }
        report_fatal_error(c"cannot select".as_ptr(), false)"#;
    let captured = build_with_code_generator("fatal", body);
    assert_has(&captured, "cannot select");
    assert_has(&captured, "`fatal::main::{closure#0}`");
}
