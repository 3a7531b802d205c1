//! Translates an image to Metal's shading language, as MoltenVK does, with SPIRV-Cross.
//!
//! No Metal compiler is at hand, so the text is searched for what is known to be refused or to go wrong.

use std::fs;
use std::process::Command;

use anyhow::Result;
use sycl_backend_vulkan::offline;
use sycl_hal::Error;
use sycl_hal::abi::features::DeviceFeature;
use sycl_time_limit::TimeLimit;

use crate::case::Case;
use crate::outcome::Outcome;

/// What Apple's GPUs have under MoltenVK.
const FEATURES: [DeviceFeature; 3] =
    [DeviceFeature::Storage8, DeviceFeature::Storage16, DeviceFeature::SubGroups];
const LOCAL_BYTES: u64 = 32 << 10;

/// Metal's compiler is clang, which refuses brackets that are nested deeper.
const MAX_DEPTH: usize = 256;

/// `spirv_cross` is the command, without arguments. Also returns the translation, if there is one.
pub(crate) fn translate(
    mut spirv_cross: Command,
    macos: u8,
    case: &Case,
) -> Result<(Outcome, String)> {
    let refused = |outcome| Ok((outcome, String::new()));
    if let Some(lack) = case.lack(FEATURES.into_iter().collect()) {
        return refused(Outcome::Refused(lack));
    }
    let Some(source) = case.source(LOCAL_BYTES) else {
        return refused(Outcome::too_little_local_memory());
    };
    let code = match offline::spirv_for_moltenvk(&source, macos) {
        Err(Error::Unavailable(lack)) => return refused(Outcome::Refused(lack)),
        code => code?,
    };
    let module = tempfile::NamedTempFile::new()?;
    fs::write(&module, bytemuck::cast_slice(&code))?;
    let version = match macos {
        ..=13 => "30000",
        14 => "30100",
        15..=25 => "30200",
        _ => "40000",
    };
    spirv_cross.args(["--msl", "--msl-dispatch-base", "--msl-version", version]);
    let output = spirv_cross.arg(module.path()).output_in_time();
    let text = String::from_utf8(output.stdout)?;
    let fault = match output.status.success() {
        true => fault_in(&text),
        false => {
            Some(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()))
        }
    };
    Ok((fault.map_or(Outcome::Compiled, Outcome::Failed), text))
}

fn fault_in(text: &str) -> Option<String> {
    let mut depth = 0usize;
    for (number, line) in (1..).zip(text.lines()) {
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        let fault = if depth > MAX_DEPTH {
            "blocks are nested too deep"
        } else if line.contains("double") {
            "Metal has no `double`"
        } else if line.contains("optnone") {
            "float arithmetic is not optimised"
        } else if has_inline_load(line) {
            "a load is part of an expression, so it may have moved past a store"
        } else {
            continue;
        };
        return Some(format!("line {number}: {fault}"));
    }
    None
}

/// Whether a statement accesses a buffer, and is neither a store, an atomic operation, nor a load into a new variable.
fn has_inline_load(line: &str) -> bool {
    const ACCESS: &str = "reinterpret_cast<";
    match (line.matches(ACCESS).count(), line.trim_start().split_once(" = ")) {
        (0, _) => false,
        (1, _) if line.contains("atomic_") => false,
        (1, Some((left, _))) if left.contains(ACCESS) => false,
        (1, Some((_, right))) => {
            let is_whole = right.trim_start_matches('(').starts_with(ACCESS);
            !(is_whole && (right.ends_with("->_m0;") || !right.contains(")->_m0")))
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_that_has_no_variable_is_found() {
        let [a, b] = ["_1", "_2"].map(|at| format!("(reinterpret_cast<device _4*>({at}))->_m0"));
        assert_eq!(fault_in(&format!("uint _7 = {a};\n{b} = _7;")), None);
        for line in [format!("{a} = {b};"), format!("_7 = {a} + 1u;"), format!("if ({a} == 0u)")] {
            assert!(fault_in(&line).is_some(), "{line}");
        }
    }
}
