//! The device suite at the sub-group sizes that the software drivers do not have by default.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use super::Checks;
use crate::run::Tests;
use crate::test::Scope;
use crate::{tools, validation};

/// The test that fails unless sub-groups have the size in [`EXPECTED_SIZE`].
pub(super) const SIZE_TEST: &str = "collectives::sub_groups_have_the_size";
pub(super) const EXPECTED_SIZE: &str = "SYCL_TEST_SUB_GROUP_SIZE";

/// What depends most on the size, and is quick.
const SHORT: [&str; 4] =
    [SIZE_TEST, "collectives::values::ids_", "launches::each_id_once_in_two", "algorithms::scans"];

/// All that depends on the size.
const SUB_GROUPS: [&str; 5] =
    ["collectives::", "algorithms::", "iterators::", "locks::", "views::algorithms::"];

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let suite = checks.kernel_test("sycl-tests", "device")?;
    let is_all = matches!(checks.scope, Scope::All);
    let Some(driver) = as_portability_driver(checks)? else {
        return tools::skip("other sub-group sizes: lavapipe is not installed");
    };
    // The usual runs have 8 lanes and unified memory. These are also like other kinds of GPU.
    for (size, mask) in [(4, "unified-memory"), (16, "time-limit=2000")] {
        let filters = if is_all { &[][..] } else { &SHORT };
        let mut tests = checks.run.test_binary(checks.active, &suite, filters, Tests::Usual)?;
        validation::enable(&mut tests)
            .envs([
                ("SYCL_DEVICE", "vulkan"),
                ("SYCL_MASK", mask),
                ("MESA_SHADER_CACHE_DISABLE", "true"),
            ])
            .env("VK_DRIVER_FILES", &driver)
            .env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string())
            .env(EXPECTED_SIZE, size.to_string());
        tests.envs((!is_all).then_some(("SYCL_ALGORITHMS", "tiles")));
        let subject = format!("sub-groups of {size} on lavapipe");
        checks.run.watched_stage(checks.active, &subject, tests, Tests::Usual);
    }
    // Intel's runtime is slow to compile an algorithm for 64 lanes.
    let (sizes, filters) =
        if is_all { (&["32", "64"][..], &SUB_GROUPS[..]) } else { (&["64"][..], &SHORT[..2]) };
    for &size in sizes {
        let mut tests = checks.run.test_binary(checks.active, &suite, filters, Tests::Usual)?;
        tests
            .envs([("SYCL_DEVICE", "opencl"), ("SYCL_ALGORITHMS", "tiles")])
            .envs([("SYCL_OPENCL_SUB_GROUP_SIZE", size), (EXPECTED_SIZE, size)]);
        let subject = format!("sub-groups of {size} on Intel's OpenCL runtime");
        checks.run.watched_stage(checks.active, &subject, tests, Tests::Usual);
    }
    Ok(())
}

/// A manifest that declares lavapipe as MoltenVK's does. The loader hides such a driver unless it is asked for.
fn as_portability_driver(checks: &Checks) -> Result<Option<PathBuf>> {
    let installed = tools::variable(&checks.run.tools, "VK_DRIVER_FILES");
    let Some(original) = installed.map(PathBuf::from) else { return Ok(None) };
    let mut manifest: Value = serde_json::from_slice(&fs::read(&original)?)?;
    let library =
        manifest["ICD"]["library_path"].as_str().context("lavapipe's manifest names no library")?;
    manifest["ICD"]["library_path"] = serde_json::to_value(original.with_file_name(library))?;
    manifest["ICD"]["is_portability_driver"] = true.into();
    manifest["file_format_version"] = "1.0.1".into();
    let copy = checks.folder()?.join(format!("portability_icd.{}.json", env::consts::ARCH));
    fs::write(&copy, manifest.to_string())?;
    Ok(Some(copy))
}
