//! Finds or installs the software drivers and the validators that the tests use.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::install::{self, conda};
use crate::process;

/// Whether Intel's OpenCL runtime exists here. The Level Zero driver for tests is built on it.
const HAS_INTEL_RUNTIME: bool = cfg!(target_arch = "x86_64");

/// Older lavapipe silently ends a shader after 65,535 loop iterations.
const PACKAGES: &[&str] = &[
    "mesa-lavapipe>=26",
    "vulkan-validation-layers",
    "libvulkan-loader",
    "spirv-tools",
    "cuda-nvcc-tools",
    #[cfg(target_arch = "x86_64")]
    "intel-opencl-rt",
    #[cfg(target_arch = "x86_64")]
    "level-zero",
    "mpich",
    // The crate `mpi` makes its bindings with this.
    "libclang",
];

/// Only these go on the library path: the prefix's others would replace the system's in cargo, the
/// linker and the shell. The OpenCL runtime does not load once an older C++ library has.
const LIBRARIES: [&str; 6] = [
    "libvulkan.so.1",
    "libOpenCL.so.1",
    "libze_loader.so.1",
    "libze_validation_layer.so.1",
    "libstdc++.so.6",
    "libgcc_s.so.1",
];

const LAYER_MANIFEST: &str = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

/// Environment variables that make the tools visible.
pub(crate) type Environment = Vec<(&'static str, OsString)>;

pub(crate) fn variable(environment: &Environment, name: &str) -> Option<OsString> {
    environment.iter().find(|it| it.0 == name).map(|it| it.1.clone())
}

fn is_ci() -> bool {
    env::var("CI").is_ok_and(|ci| ci == "true")
}

/// Says that something goes untested, which in CI is an error.
pub(crate) fn skip(what: &str) -> Result<()> {
    ensure!(!is_ci(), "CI=true forbids skipping {what}");
    eprintln!("SKIPPED: {what}");
    Ok(())
}

/// Installs the tools in `folder` if there is a micromamba to do it, or else relies on the system's.
pub(crate) fn set_up(folder: &Path) -> Result<Environment> {
    let prefix = match conda::install(folder, "env", PACKAGES) {
        Ok(prefix) => prefix,
        Err(error) => {
            eprintln!("note: using the system's drivers and validators: {error:#}");
            return from_system();
        }
    };
    let loaders = folder.join("loaders");
    install::once(&loaders, PACKAGES, || expose_loaders(&prefix, &loaders))?;

    let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
    Ok(vec![
        ("PATH", prepend(prefix.join("bin"), "PATH")?),
        ("LD_LIBRARY_PATH", prepend(loaders.clone(), "LD_LIBRARY_PATH")?),
        ("VK_LAYER_PATH", loaders.into()),
        ("VK_DRIVER_FILES", prefix.join(driver).into()),
        ("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors").into()),
        ("LIBCLANG_PATH", prefix.join("lib").into()),
        // `mpicc` would otherwise want conda's own compiler.
        ("MPICH_CC", "cc".into()),
    ])
}

/// Whether MPI's compiler is among the tools.
pub(crate) fn has_mpi(environment: &Environment) -> bool {
    let answer = Command::new("mpicc").arg("-show").envs(environment.clone()).output();
    answer.is_ok_and(|answer| answer.status.success())
}

/// Puts the `driver` of `tests/level-zero` behind the loader, with the loader's validation on.
pub(crate) fn level_zero(driver: &Path) -> Environment {
    if !HAS_INTEL_RUNTIME {
        return Environment::new();
    }
    let mut environment = vec![
        ("ZE_ENABLE_ALT_DRIVERS", driver.into()),
        ("ZE_ENABLE_VALIDATION_LAYER", "1".into()),
        ("ZE_ENABLE_PARAMETER_VALIDATION", "1".into()),
    ];
    environment.extend(is_ci().then(|| ("SYCL_TEST_REQUIRE", "level-zero".into())));
    environment
}

fn expose_loaders(prefix: &Path, loaders: &Path) -> Result<()> {
    fs::create_dir_all(loaders)?;
    for library in LIBRARIES {
        symlink(prefix.join("lib").join(library), loaders.join(library))?;
    }
    // The layer is not on the library path, so it must be named by its whole path.
    let mut manifest: Value = serde_json::from_slice(&fs::read(prefix.join(LAYER_MANIFEST))?)?;
    let library = &mut manifest["layer"]["library_path"];
    let file = library.as_str().context("the validation layer's manifest names no library")?;
    *library = serde_json::to_value(prefix.join("lib").join(file))?;
    Ok(fs::write(loaders.join("validation.json"), manifest.to_string())?)
}

fn from_system() -> Result<Environment> {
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
