//! Parses and prints the lists of targets that `--targets` and `[package.metadata.sycl]` take.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use sycl_abi::table::ImageFormat;

use crate::error::{Error, IoContext, Result};
use crate::formats::{ALL, FormatInfo, info};

/// Leaves out the instruction sets that the target tuple `platform` lacks.
pub(crate) fn for_platform(formats: &[ImageFormat], platform: &str) -> Vec<ImageFormat> {
    let fits = |&format: &ImageFormat| {
        info(format).host_architecture.is_none_or(|it| platform.starts_with(it))
    };
    formats.iter().copied().filter(fits).collect()
}

/// The formats that `names` stand for, each once and in a fixed order.
pub(crate) fn parse<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Vec<ImageFormat>> {
    let mut formats = Vec::new();
    for name in names.into_iter().map(str::trim).filter(|name| !name.is_empty()) {
        let is_meant =
            |format: &ImageFormat| format.to_string() == name || info(*format).family == name;
        let before = formats.len();
        formats.extend(ALL.iter().copied().filter(is_meant));
        if formats.len() == before {
            return Err(Error::UnknownTarget(name.into()));
        }
    }
    formats.sort();
    formats.dedup();
    if formats.is_empty() { Err(Error::NoTargets) } else { Ok(formats) }
}

/// The formats that the package with this manifest asks for.
pub(crate) fn of_package(manifest: &Path) -> Result<Vec<ImageFormat>> {
    let text = fs::read_to_string(manifest).while_trying("read", manifest)?;
    from_manifest(&text).map_err(|reason| Error::Metadata { manifest: manifest.into(), reason })
}

fn from_manifest(text: &str) -> Result<Vec<ImageFormat>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Metadata {
        targets: Option<Vec<String>>,
    }

    let reason = |error: toml::de::Error| error.message().to_owned();
    let manifest: toml::Table = text.parse().map_err(reason)?;
    let table = manifest.get("package").and_then(|package| package.get("metadata")?.get("sycl"));
    let metadata = table.map(|table| Metadata::deserialize(table.clone())).transpose();
    match metadata.map_err(reason)?.and_then(|metadata| metadata.targets) {
        Some(names) => parse(names.iter().map(String::as_str)).map_err(|error| error.to_string()),
        None => Ok(ALL.into()),
    }
}

/// The names of `formats`, for people. All the instruction sets of an architecture are `cpu`.
pub(crate) fn list(formats: &[ImageFormat]) -> String {
    let name = |&format: &ImageFormat| {
        let FormatInfo { family, host_architecture, .. } = info(format);
        let mut relatives =
            ALL.iter().filter(|&&it| info(it).host_architecture == host_architecture);
        let is_whole = host_architecture.is_some() && relatives.all(|it| formats.contains(it));
        if is_whole { family.into() } else { format.to_string() }
    };
    let mut names: Vec<_> = formats.iter().map(name).collect();
    names.dedup();
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_repeats_do_not_matter() {
        assert_eq!(parse(["cpu", "spirv", " nvptx", "spirv-vulkan", ""]).unwrap(), ALL);
    }

    #[test]
    fn the_help_names_every_target() {
        let help = Error::NoTargets.help().unwrap();
        for name in ALL.iter().flat_map(|&it| [it.to_string(), info(it).family.into()]) {
            assert!(help.contains(&format!("`{name}`")), "{name}");
        }
    }

    #[test]
    fn a_program_gets_the_instruction_sets_of_its_architecture() {
        let built = |names: &[&str], platform| {
            list(&for_platform(&parse(names.iter().copied()).unwrap(), platform))
        };
        assert_eq!(built(&["cpu", "nvptx"], "x86_64-unknown-linux-gnu"), "nvptx, cpu");
        assert_eq!(built(&["cpu-avx2", "cpu-neon"], "x86_64-unknown-linux-gnu"), "cpu-avx2");
        assert_eq!(built(&["cpu-avx2", "cpu-neon"], "aarch64-unknown-linux-gnu"), "cpu");
    }

    #[test]
    fn a_manifest_chooses_targets_or_gets_them_all() {
        let with = |line| from_manifest(&format!("[package.metadata.sycl]\n{line}"));
        assert_eq!(from_manifest("[package]\nname = 'app'").unwrap(), ALL);
        assert_eq!(with("targets = ['nvptx']").unwrap(), [ImageFormat::Ptx]);
        assert_eq!(with("targets = ['amd']").unwrap_err(), "unknown target `amd`");
        assert_eq!(with("targets = []").unwrap_err(), "the list of targets is empty");
        assert!(with("target = ['nvptx']").unwrap_err().contains("unknown field `target`"));
        assert!(with("targets = 'nvptx'").unwrap_err().contains("expected a sequence"));
    }
}
