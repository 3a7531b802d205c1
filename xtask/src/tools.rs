//! The software driver and the validators that the tests use.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process;

/// Older lavapipe silently ends a shader after 65,535 loop iterations.
const PACKAGES: [&str; 5] = [
    "mesa-lavapipe>=26",
    "vulkan-validation-layers",
    "libvulkan-loader",
    "spirv-tools",
    "cuda-nvcc-tools",
];

const LAYER_MANIFEST: &str = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

/// Environment variables that make the tools visible.
pub(crate) type Environment = Vec<(&'static str, OsString)>;

/// Says that something goes untested, which in CI is an error.
pub(crate) fn skip(what: &str) -> Result<()> {
    ensure!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI=true forbids skipping {what}");
    eprintln!("SKIPPED: {what}");
    Ok(())
}

/// Installs the tools in `folder` if there is a micromamba to do it, or else relies on the system's.
pub(crate) fn set_up(folder: &Path) -> Result<Environment> {
    let prefix = folder.join("env");
    let receipt = folder.join("installed");
    // A conda prefix holds its own path, so it cannot be moved.
    let wanted = format!("{}\n{}\n", prefix.display(), PACKAGES.join("\n"));
    if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        let Some(micromamba) = process::find("micromamba") else { return from_system() };
        if let Err(error) = install(&micromamba, folder, &prefix) {
            eprintln!("warning: {error:#}");
            return from_system();
        }
        fs::write(&receipt, wanted)?;
    }

    let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
    Ok(vec![
        ("PATH", prepend(prefix.join("bin"), "PATH")?),
        ("LD_LIBRARY_PATH", prepend(folder.join("vulkan"), "LD_LIBRARY_PATH")?),
        ("VK_LAYER_PATH", folder.join("vulkan").into()),
        ("VK_DRIVER_FILES", prefix.join(driver).into()),
    ])
}

fn install(micromamba: &Path, folder: &Path, prefix: &Path) -> Result<()> {
    process::status("Installing", format!("{} in {}", PACKAGES.join(", "), folder.display()));
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let vulkan = folder.join("vulkan");
    fs::create_dir_all(&vulkan)?;
    process::run(
        Command::new(micromamba)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            .arg("--root-prefix")
            .arg(folder.join("downloads"))
            .arg("--prefix")
            .arg(prefix)
            .args(PACKAGES),
    )?;

    // Only the loader goes on the library path: the prefix's other libraries would replace the
    // system's in cargo, the linker and the shell. So the layer must be named by its whole path.
    symlink(prefix.join("lib/libvulkan.so.1"), vulkan.join("libvulkan.so.1"))?;
    let mut manifest: Value = serde_json::from_slice(&fs::read(prefix.join(LAYER_MANIFEST))?)?;
    let library = &mut manifest["layer"]["library_path"];
    let file = library.as_str().context("the validation layer's manifest names no library")?;
    *library = serde_json::to_value(prefix.join("lib").join(file))?;
    Ok(fs::write(vulkan.join("validation.json"), manifest.to_string())?)
}

fn from_system() -> Result<Environment> {
    eprintln!(
        "note: using the system's Vulkan drivers and validators; micromamba would install them"
    );
    for (program, images) in [("spirv-val", "SPIR-V"), ("ptxas", "PTX")] {
        if process::find(program).is_none() {
            skip(&format!("the validation of {images} images: `{program}` is not on PATH"))?;
        }
    }
    Ok(Environment::new())
}

fn prepend(folder: PathBuf, variable: &str) -> Result<OsString> {
    let rest = env::var_os(variable).filter(|list| !list.is_empty());
    Ok(env::join_paths([folder].into_iter().chain(rest.iter().flat_map(env::split_paths)))?)
}
