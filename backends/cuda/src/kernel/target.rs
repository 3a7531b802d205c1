//! Gives PTX the `.target` of the GPU at hand, so that it may have that generation's instructions.

use std::ffi::c_int;

/// `ptx` with the GPU's compute capability, and the latest `.version` that the driver accepts. A driver that runs a
/// GPU knows its target in that version, so this needs no list of generations.
pub(super) fn retarget(ptx: &str, (major, minor): (u32, u32), driver_version: c_int) -> String {
    let (isa_major, isa_minor) = latest_isa(driver_version);
    let ptx = replace_word(ptx, "\n.version ", &format!("{isa_major}.{isa_minor}"));
    replace_word(&ptx, "\n.target ", &format!("sm_{major}{minor}"))
}

/// CUDA 11.0 has PTX ISA 7.0, and both have gone up in step since, except that CUDA 12.6 had no new ISA.
fn latest_isa(driver_version: c_int) -> (c_int, c_int) {
    let (major, minor) = (driver_version / 1000, driver_version % 1000 / 10);
    (major - 4, minor - c_int::from(major == 12 && minor >= 6))
}

/// Replaces the word after the first `directive`.
fn replace_word(ptx: &str, directive: &str, word: &str) -> String {
    let Some((before, rest)) = ptx.split_once(directive) else { return ptx.into() };
    let after = rest.trim_start_matches(|c: char| !c.is_whitespace() && c != ',');
    [before, directive, word, after].concat()
}

#[cfg(test)]
mod tests {
    use super::retarget;

    #[test]
    fn the_target_is_the_gpus_and_the_version_the_drivers() {
        for (capability, driver, version, target) in [
            ((7, 0), 11_000, "7.0", "sm_70"),
            ((8, 9), 11_080, "7.8", "sm_89"),
            ((9, 0), 12_050, "8.5", "sm_90"),
            ((9, 0), 12_060, "8.5", "sm_90"),
            ((12, 0), 12_080, "8.7", "sm_120"),
            ((15, 2), 14_010, "10.1", "sm_152"),
        ] {
            let ptx =
                |version, target| format!("//\n.version {version}\n.target {target}, debug\n");
            assert_eq!(retarget(&ptx("7.0", "sm_70"), capability, driver), ptx(version, target));
        }
    }
}
