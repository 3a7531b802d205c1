//! Parses a rustc or rustdoc command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::package_manifest;
use crate::error::{IoContext, Result};
use crate::link::{Link, Linker, Output, Platform, Program, System};
use crate::report::{Format, Package};
use crate::settings::Settings;

/// Make rustc leave each codegen unit's unoptimised bitcode, with names that spell out generic arguments.
pub(crate) const BITCODE_FLAGS: [&str; 2] = ["-Csave-temps", "-Csymbol-mangling-version=v0"];

/// The least debug information that gives diagnostics and panics their lines.
pub(crate) const LINE_TABLES: &str = "-Cdebuginfo=line-tables-only";

#[derive(Debug)]
pub(super) struct Invocation {
    /// The arguments, with each `@file` replaced by its lines.
    words: Vec<String>,
}

impl Invocation {
    pub(super) fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        for word in arguments.iter().map(|word| word.to_string_lossy()) {
            match word.strip_prefix('@') {
                Some(file) => {
                    let text = fs::read_to_string(file).while_trying("read", file)?;
                    words.extend(text.lines().map(String::from));
                }
                None => words.push(word.into()),
            }
        }
        Ok(Self { words })
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// The values of an option that has any of these names, in order.
    fn values<'a>(&'a self, names: &[&str]) -> impl DoubleEndedIterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(index, word)| {
            names.iter().find_map(|name| match word.strip_prefix(name)? {
                "" => self.words.get(index + 1).map(String::as_str),
                joined if name.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            })
        })
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values(&[name]).next_back()
    }

    fn lists(&self, name: &str, wanted: &[&str]) -> bool {
        self.values(&[name]).flat_map(|list| list.split(',')).any(|item| wanted.contains(&item))
    }

    /// The last value given to `-C name`, which is empty if it was given none.
    pub(super) fn codegen(&self, name: &str) -> Option<&str> {
        self.values(&["-C", "--codegen"]).rev().find_map(|option| {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            (key.replace('_', "-") == name).then_some(value)
        })
    }

    fn is_on(&self, name: &str) -> bool {
        self.codegen(name).is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    pub(super) fn crate_name(&self) -> &str {
        self.value("--crate-name").unwrap_or_default()
    }

    /// The output folder and the stem of the files in it, if cargo itself is compiling a crate.
    pub(super) fn cargo_unit(&self) -> Option<(PathBuf, String)> {
        let from_cargo = env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == self.crate_name());
        let out_dir = self.value("--out-dir")?;
        let stem = [self.crate_name(), self.codegen("extra-filename").unwrap_or_default()].concat();
        (from_cargo && self.lists("--emit", &["dep-info"]) && self.lists("--emit", &["link"]))
            .then(|| (out_dir.into(), stem))
    }

    /// Whether the result runs only during the build.
    pub(super) fn is_build_tool(&self) -> bool {
        let is_script = self.crate_name().starts_with("build_script_")
            && env::var_os("CARGO_BIN_NAME").is_none()
            && self.lists("--crate-type", &["bin"]);
        is_script || self.lists("--crate-type", &["proc-macro"])
    }

    /// Whether the result is linked whole. A test without a harness has no crate type.
    pub(super) fn is_program(&self) -> bool {
        self.lists("--crate-type", &["bin", "cdylib"]) || self.value("--crate-type").is_none()
    }

    /// Whether the result is an executable whose files have no hash in their names, as for MSVC.
    pub(super) fn is_unhashed_executable(&self) -> bool {
        self.lists("--crate-type", &["bin"]) && self.codegen("extra-filename").is_none()
    }

    /// Whether other crates can depend on the result.
    pub(super) fn is_rust_library(&self) -> bool {
        self.lists("--crate-type", &["lib", "rlib", "dylib"])
    }

    /// Whether the result holds other crates' code but cannot hold their images.
    pub(super) fn is_staticlib_or_dylib(&self) -> bool {
        self.lists("--crate-type", &["staticlib", "dylib"])
    }

    /// Whether the crate is the user's own: cargo caps the lints of all others.
    pub(super) fn is_local(&self) -> bool {
        self.value("--cap-lints").is_none()
    }

    /// Whether rustc may skip codegen units and still leave an object for each. LTO merges objects.
    pub(super) fn reuses_codegen_units(&self) -> bool {
        self.codegen("incremental").is_some() && !self.is_on("lto")
    }

    /// Whether the user asked for files that would otherwise be deleted as temporaries.
    pub(super) fn keeps_temporaries(&self) -> bool {
        self.is_on("save-temps") || self.lists("--emit", &["obj", "llvm-bc"])
    }

    /// The files of the crate's direct dependencies.
    pub(super) fn externs(&self) -> Vec<PathBuf> {
        self.values(&["--extern"]).filter_map(|spec| Some(spec.split_once('=')?.1.into())).collect()
    }

    /// The package that cargo is compiling.
    pub(super) fn package(&self) -> Option<Package> {
        let features = |option: &[&str], start| {
            let lists = self.values(option).filter_map(move |value| value.strip_prefix(start));
            lists.flat_map(|list| list.split('"').skip(1).step_by(2)).map(String::from).collect()
        };
        Some(Package {
            name: env::var("CARGO_PKG_NAME").ok()?,
            folder: package_manifest().ok()?.parent()?.into(),
            is_local: self.is_local(),
            features: features(&["--check-cfg"], "cfg(feature,"),
            enabled: features(&["--cfg"], "feature="),
        })
    }

    /// Whether the crate depends directly on the library, and so may be refused by its bounds.
    pub(super) fn uses_sycl(&self) -> bool {
        let externs = self.externs();
        let mut names = externs.iter().filter_map(|file| file.file_name()?.to_str());
        names.any(|name| name.starts_with("libsycl-"))
    }

    /// The target tuple.
    pub(super) fn platform<'a>(&'a self, settings: &'a Settings) -> &'a str {
        self.value("--target").unwrap_or(&settings.toolchain.host)
    }

    /// The linker that rustc would run for `platform`.
    fn linker(&self, platform: &str) -> Result<Linker> {
        Linker::choose(self.codegen("linker"), self.codegen("linker-flavor"), platform)
    }

    /// Makes `command`, which has these arguments, link `program` with its images.
    pub(super) fn route(
        &self,
        settings: &Settings,
        program: Program,
        output: Output,
        command: &mut Command,
    ) -> Result<()> {
        let link = Link { linker: self.linker(&program.platform)?, program, output };
        if self.codegen("link-self-contained").is_none() && link.needs_own_mingw(settings) {
            command.arg("-Clink-self-contained=yes");
        }
        link.route(settings, command)
    }

    /// What to add for rustc to leave the bitcode that the device compiler needs.
    pub(super) fn bitcode_flags(&self, platform: &str) -> Vec<&'static str> {
        let mut flags = BITCODE_FLAGS.to_vec();
        let level = self.codegen("debuginfo").or(self.has("-g").then_some("2"));
        if matches!(level, None | Some("0" | "none" | "line-directives-only")) {
            flags.push(LINE_TABLES);
            // Otherwise rustc runs `dsymutil`, for lines that the user has not asked for.
            if is_macos(platform) && self.codegen("split-debuginfo").is_none() {
                flags.push("-Csplit-debuginfo=off");
            }
        }
        flags
    }

    /// Whether a debugger looks for the program's debug information in its objects, as is cargo's default on macOS.
    pub(super) fn is_debugged_from_objects(&self, platform: &str) -> bool {
        is_macos(platform)
            && self.is_program()
            && self.codegen("split-debuginfo") == Some("unpacked")
    }

    /// The program that results, under the name that progress lines give it.
    pub(super) fn program(&self, settings: &Settings, name: String) -> Result<Program> {
        let toolchain = &settings.toolchain;
        Ok(Program {
            name,
            formats: settings.formats(&package_manifest()?)?,
            externs: self.externs(),
            platform: self.platform(settings).into(),
            sysroot: self.value("--sysroot").map_or_else(|| toolchain.sysroot.clone(), Into::into),
        })
    }

    /// How cargo wants diagnostics.
    pub(super) fn format(&self) -> Format {
        match self.value("--error-format") {
            Some("json") => Format::Json {
                colour: self.lists("--json", &["diagnostic-rendered-ansi"]),
                short: self.lists("--json", &["diagnostic-short"]),
            },
            _ => Format::Human,
        }
    }
}

fn is_macos(platform: &str) -> bool {
    Platform::of(platform).is_ok_and(|it| it.system == System::MacOs)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINUX: &str = "x86_64-unknown-linux-gnu";
    const MACOS: &str = "aarch64-apple-darwin";

    fn parse(line: &str) -> Invocation {
        Invocation { words: line.split(' ').map(Into::into).collect() }
    }

    #[test]
    fn the_last_spelling_of_an_option_wins() {
        let invocation =
            parse("-C linker=a --codegen=linker=b -Clinker-flavor=gcc -Cextra_filename=-1");
        assert_eq!(invocation.codegen("linker"), Some("b"));
        assert_eq!(invocation.codegen("extra-filename"), Some("-1"));
    }

    #[test]
    fn line_tables_are_added_but_more_debug_information_is_not_reduced() {
        let adds = |line| parse(line).bitcode_flags(LINUX).contains(&LINE_TABLES);
        assert!(adds("-C strip=symbols") && adds("-C debuginfo=2 -C debuginfo=0"));
        assert!(!adds("-C debuginfo=2") && !adds("-g"));
    }

    #[test]
    fn on_macos_only_the_users_debug_information_is_kept() {
        let is_off =
            |line, platform| parse(line).bitcode_flags(platform).contains(&"-Csplit-debuginfo=off");
        assert!(is_off("-O", MACOS) && !is_off("-O", LINUX) && !is_off("-g", MACOS));
        let debug = parse("--crate-type bin -g -Csplit-debuginfo=unpacked");
        assert!(debug.is_debugged_from_objects(MACOS) && !debug.is_debugged_from_objects(LINUX));
    }

    #[test]
    fn lto_rules_out_the_reuse_of_codegen_units() {
        assert!(parse("-C incremental=x -C lto=off").reuses_codegen_units());
        assert!(!parse("-C incremental=x -C lto").reuses_codegen_units());
    }
}
