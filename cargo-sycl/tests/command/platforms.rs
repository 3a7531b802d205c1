//! Programs for Windows and macOS, built on Linux.
//!
//! Each test needs its target's standard library, and some a linker and Wine in cargo's variables. So they are left to
//! `cargo xtask platform`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use object::{Object, ObjectSection};
use sycl_abi::table::{ImageFormat, Kernel, SECTIONS, Table};

use crate::project::Project;
use crate::refusals;
use crate::run::{self, Run, assert_has};

const MSVC: &str = "x86_64-pc-windows-msvc";
const GNU: &str = "x86_64-pc-windows-gnu";
const MACOS: &str = "aarch64-apple-darwin";

/// Has `rust-lld` link for MSVC and macOS with no SDK. The system's libraries are empty, so a program cannot run.
fn link_without_sdk(project: &Project) {
    for name in ["kernel32", "ntdll", "userenv", "ws2_32", "dbghelp", "msvcrt"] {
        project.write(format!("no sdk/{name}.lib"), "!<arch>\n");
    }
    for name in ["System", "c", "m", "iconv"] {
        project.write(format!("no sdk/lib{name}.tbd"), include_str!("../fixtures/empty.tbd"));
    }
    let config = format!(
        "[target.{MSVC}]
         linker = 'rust-lld'
         rustflags = ['-Lno sdk', '-Clink-args=/FORCE:UNRESOLVED /ENTRY:main /SUBSYSTEM:CONSOLE /ALTERNATENAME:_tls_used=main']
         [target.{MACOS}]
         linker = 'rust-lld'
         rustflags = ['-Lno sdk', '-Clink-args=-undefined dynamic_lookup']"
    );
    project.write(".cargo/config.toml", &config);
}

fn kernels_in(binary: &Path) -> Vec<Kernel> {
    let bytes = fs::read(binary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    // With no SDK, a bound of the section that the linker does not know would be left to the loader.
    let imports = file.imports().unwrap().map(Result::unwrap);
    assert!(!format!("{:?}", imports.collect::<Vec<_>>()).contains("sycl_images"));
    let section = SECTIONS.iter().find_map(|name| file.section_by_name(name)).unwrap();
    Table::parse(section.data().unwrap()).unwrap().kernels().map(Result::unwrap).collect()
}

/// The line and the message of each way in which each kernel can fail.
fn failures(kernels: &[Kernel]) -> BTreeMap<&str, BTreeSet<String>> {
    let of = |kernel: &Kernel| {
        let sites = kernel.sites.iter().map(|site| {
            let at = site.location.as_ref().unwrap();
            format!("{}:{} {:?}", at.file.replace('\\', "/"), at.line, site.message)
        });
        // The standard library is not the same everywhere.
        sites.filter(|site| site.starts_with("src/")).collect()
    };
    kernels.iter().map(|kernel| (&*kernel.name, of(kernel))).collect()
}

fn validate(project: &Project, kernels: &[Kernel]) {
    for image in kernels.iter().flat_map(|it| &it.variants).flat_map(|it| &it.images) {
        let (tool, options) = match image.format {
            ImageFormat::Ptx => ("ptxas", ["-arch=sm_75", "-o=image.cubin"]),
            ImageFormat::SpirvVulkan => ("spirv-val", ["--target-env", "vulkan1.2"]),
            ImageFormat::SpirvKernel => ("spirv-val", ["--target-env", "spv1.3"]),
            ImageFormat::Cpu(_) => continue,
        };
        fs::write(project.root.join("image"), &image.code).unwrap();
        run::command(tool).args(options).arg("image").current_dir(&project.root).succeeds();
    }
}

/// Builds a kernel for each assumption about the standard library, in debug and in a stripped release.
fn kernels_are_valid_and_fail_as_on_linux(name: &'static str, target: &str) {
    let project = Project::bare(name);
    link_without_sdk(&project);
    project.write("src/section.rs", include_str!("../../../sycl-core/src/os/section.rs"));
    project.write("src/main.rs", concat!(include_str!("../fixtures/assumed.rs"), "mod section;"));
    project.edit("src/main.rs", "fn main() {", "fn main() { assert_ne!(section::contents(), []);");
    project.sycl("build --targets nvptx").succeeds();
    let on_linux = kernels_in(&project.binary("debug"));

    for (profile, options) in [
        ("debug", "--targets nvptx,spirv,cpu-sse2,cpu-neon"),
        ("release", "--targets nvptx --line-info --release --config profile.release.strip=true"),
    ] {
        project.sycl(&format!("build --target {target} {options}")).succeeds();
        let mut binary = project.binary(&format!("{target}/{profile}"));
        binary.add_extension(if target == MACOS { "" } else { "exe" });
        let kernels = kernels_in(&binary);
        assert_eq!(failures(&kernels), failures(&on_linux));
        validate(&project, &kernels);
        let inspect = |options: &[&str]| {
            run::sycl("inspect --kernel plain").arg(&binary).args(options).succeeds().stdout
        };
        assert_has(&inspect(&["--stage", "extract"]), "@main_kernel");
        assert_eq!(inspect(&["--image", "nvptx"]).contains(".loc\t"), profile == "release");
    }
}

fn kernels_are_refused_as_on_linux(name: &'static str, target: &str) {
    let project = Project::app(name);
    project.write("src/main.rs", refusals::KERNELS);
    let errors = refusals::errors(&project, &format!("--target {target}"));
    assert_eq!(refusals::headlines(&errors), refusals::headlines_on_linux(name));
}

/// With MSVC an executable has no hash in its name, and so has the same as its package's DLL.
fn programs_doctests_and_dlls_run(name: &'static str, target: &str) {
    let project = Project::app(name);
    let sycl = |command: &str| {
        let line = format!("{command} --target {target} --targets spirv-vulkan");
        project.sycl(&line).succeeds().stdout
    };
    assert_eq!(sycl("run"), "140 400\n");
    let tests = sycl(&format!("test --package {name}-maths"));
    assert_has(&tests, "test unit_test ... ok");
    assert_eq!(tests.lines().filter(|it| it.contains("- apply") && it.ends_with("ok")).count(), 2);

    let names = "[[bin]]\nname = 'plugin'\npath = 'windows_loader.rs'\n\n[lib]\nname = 'plugin'\n";
    project.edit("plugin/Cargo.toml", "[lib]\n", names);
    project.edit("plugin/Cargo.toml", "\"cdylib\"", "\"cdylib\", \"rlib\"");
    assert_eq!(sycl(&format!("run --package {name}-plugin")), "plugin 47\n");
}

/// The runtime finds the table by the section's bounds, whatever has merged or removed sections.
fn a_kernel_is_found_after_lto_abort_and_strip(name: &'static str, target: &str) {
    crate::programs::finds_its_kernel(name, &format!("--target {target}"));
}

macro_rules! tests {
    ($($module:ident for $target:ident { $($test:ident: $name:literal,)* })*) => {$(
        mod $module {
            $(#[test]
            #[ignore = "needs another system's standard library: see `cargo xtask platform`"]
            fn $test() {
                super::$test(concat!($name, "_", stringify!($module)), super::$target);
            })*
        }
    )*};
}

tests! {
    msvc for MSVC {
        kernels_are_valid_and_fail_as_on_linux: "assumed",
        kernels_are_refused_as_on_linux: "refused",
        programs_doctests_and_dlls_run: "kinds",
        a_kernel_is_found_after_lto_abort_and_strip: "finder",
    }
    gnu for GNU {
        kernels_are_valid_and_fail_as_on_linux: "assumed",
        kernels_are_refused_as_on_linux: "refused",
        programs_doctests_and_dlls_run: "kinds",
        a_kernel_is_found_after_lto_abort_and_strip: "finder",
    }
    macos for MACOS {
        kernels_are_valid_and_fail_as_on_linux: "assumed",
        kernels_are_refused_as_on_linux: "refused",
    }
}
