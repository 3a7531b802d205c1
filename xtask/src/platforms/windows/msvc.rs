//! Links for the `msvc` target with `rust-lld`, against libraries that stand in for those of Visual Studio.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::MSVC;
use super::mingw::MinGw;
use super::wine::Wine;
use crate::run::Run;
use crate::toolchains::Toolchain;
use crate::tools::Environment;
use crate::{install, process};

/// Has cargo link for it. The libraries are made in `folder`.
pub(super) fn linker(
    run: &Run,
    toolchain: &Toolchain,
    wine: &Wine,
    mingw: &MinGw,
    folder: &Path,
) -> Result<Environment> {
    let libraries = folder.join("msvc");
    let startup = run.workspace.root.join("xtask/src/platforms/windows/startup.rs");
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(fs::read(&startup)?);
    let version = format!("the start-up code {hash:x}");
    install::once(&libraries, &[&version], || {
        fs::create_dir_all(&libraries)?;
        let rustc = || run.command(toolchain, "rustc");
        compile_startup(rustc()?, &startup, &libraries)?;
        import_c_library(rustc()?, &mingw.exports(&wine.dll("ucrtbase.dll"))?, &libraries)?;
        link_others(&mingw.libraries(), &libraries)
    })?;
    Ok(vec![
        ("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", "rust-lld".into()),
        ("LIB", libraries.into()),
    ])
}

/// An rlib is an archive of objects, as a `.lib` is.
fn compile_startup(mut rustc: Command, source: &Path, libraries: &Path) -> Result<()> {
    rustc.args(["--edition=2024", "--crate-type=rlib", "--target", MSVC, "-O", "-Cpanic=abort"]);
    rustc.args(["-Ccodegen-units=1", "-Cembed-bitcode=no"]).arg(source);
    process::run(rustc.arg("-o").arg(libraries.join("msvcrt.lib")))
}

/// MinGW's import library hides some of the maths behind less exact functions of its own.
fn import_c_library(mut rustc: Command, exports: &[String], libraries: &Path) -> Result<()> {
    let definition = format!("LIBRARY ucrtbase.dll\nEXPORTS\n{}\n", exports.join("\n"));
    fs::write(libraries.join("ucrtbase.def"), definition)?;
    let own_libraries = process::read(rustc.arg("--print=target-libdir"))?;
    process::run(
        Command::new(Path::new(own_libraries.trim_end()).with_file_name("bin/rust-lld"))
            .args(["-flavor", "link", "/machine:x64", "/def:ucrtbase.def", "/out:ucrtbase.lib"])
            .current_dir(libraries),
    )
}

/// Gives each other library of MinGW's the name that it has in the Windows SDK.
fn link_others(mingw: &Path, libraries: &Path) -> Result<()> {
    for entry in fs::read_dir(mingw)? {
        let file = entry?.path();
        let name = file
            .file_name()
            .and_then(|name| name.to_str()?.strip_prefix("lib")?.strip_suffix(".a"));
        let link = name.map(|name| libraries.join(format!("{name}.lib")));
        if let Some(link) = link.filter(|link| !link.exists()) {
            symlink(&file, link)?;
        }
    }
    Ok(())
}
