//! Picks our own options out of a cargo command line, and notes the few of cargo's options that matter here.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap_lex::OsStrExt;
use sycl_abi::table::ImageFormat;

use crate::error::{Error, Result};
use crate::progress::Verbosity;
use crate::targets;

/// The options that are read here and take a value.
const OPTIONS: [&str; 6] =
    ["--targets", "--target-dir", "--config", "--manifest-path", "--path", "--color"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Action {
    #[default]
    Build,
    Run,
    Test,
    Bench,
    Check,
    Install,
}

impl Action {
    fn parse(name: &OsStr) -> Result<Self> {
        Ok(match name.to_str() {
            Some("build" | "b") => Self::Build,
            Some("run" | "r") => Self::Run,
            Some("test" | "t") => Self::Test,
            Some("bench") => Self::Bench,
            Some("check" | "c") => Self::Check,
            Some("install") => Self::Install,
            _ => return Err(Error::UnknownCommand(name.display().to_string())),
        })
    }

    fn cargo_command(self) -> &'static str {
        match self {
            // `cargo check` makes no bitcode.
            Self::Build | Self::Check => "build",
            Self::Run => "run",
            Self::Test => "test",
            Self::Bench => "bench",
            Self::Install => "install",
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub(super) action: Action,
    pub(super) targets: Option<Vec<ImageFormat>>,
    /// `--line-info`.
    pub(super) lines: bool,
    pub(super) target_dir: Option<PathBuf>,
    pub(super) config: Vec<OsString>,
    /// From `--manifest-path`, or the `--path` of `install`.
    pub(super) manifest: Option<PathBuf>,
    pub(super) colour: Option<String>,
    pub(super) verbosity: Option<Verbosity>,
    pub(super) help: bool,
    /// Everything but our own options, `--target-dir` and `--config`, as it was given.
    rest: Vec<OsString>,
}

impl Arguments {
    pub(super) fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut words = arguments.into_iter();
        let action = Action::parse(&words.next().unwrap_or_default())?;
        let mut parsed = Self { action, ..Self::default() };
        let mut lists = Vec::new();
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.rest.push(word);
                parsed.rest.extend(words);
                break;
            }
            match option(&OPTIONS, &word, &mut words)? {
                Some(("--targets", list)) => lists.push(list.display().to_string()),
                Some(("--target-dir", folder)) => parsed.target_dir = Some(folder.into()),
                Some(("--config", setting)) => parsed.config.push(setting),
                Some((name, value)) => {
                    parsed.note_option(name, &value);
                    parsed.rest.extend([name.into(), value]);
                }
                None if word == "--line-info" => parsed.lines = true,
                None => {
                    parsed.note_flag(word.to_str().unwrap_or_default());
                    parsed.rest.push(word);
                }
            }
        }
        if !lists.is_empty() {
            parsed.targets = Some(targets::parse(lists.iter().flat_map(|list| list.split(',')))?);
        }
        Ok(parsed)
    }

    fn note_option(&mut self, name: &str, value: &OsStr) {
        match name {
            "--manifest-path" => self.manifest = Some(value.into()),
            "--path" if self.action == Action::Install => {
                self.manifest = Some(PathBuf::from(value).join("Cargo.toml"));
            }
            "--color" => self.colour = Some(value.display().to_string()),
            _ => {}
        }
    }

    fn note_flag(&mut self, word: &str) {
        let letters = match word {
            "--quiet" => "q",
            "--verbose" => "v",
            "--help" => "h",
            _ => word.strip_prefix('-').unwrap_or_default(),
        };
        // Short flags may be run together, up to the first that takes a value.
        for letter in letters.chars() {
            match letter {
                'q' => self.verbosity = Some(Verbosity::Quiet),
                'v' => self.verbosity = Some(Verbosity::Verbose),
                'h' => self.help = true,
                'r' | 'f' => {}
                _ => break,
            }
        }
    }

    /// The user's `--config` options.
    pub(super) fn config_options(&self) -> impl Iterator<Item = OsString> {
        self.config.iter().flat_map(|setting| ["--config".into(), setting.clone()])
    }

    /// Cargo's command line, in which `added` overrides the user's configuration.
    pub(super) fn for_cargo(&self, added: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        let mut line = vec![self.action.cargo_command().into()];
        line.extend(self.config_options().chain(added).chain(self.rest.iter().cloned()));
        line
    }
}

/// Reads `--name value` or `--name=value`, if `word` starts one of `names`.
pub(crate) fn option(
    names: &[&'static str],
    word: &OsStr,
    following: &mut impl Iterator<Item = OsString>,
) -> Result<Option<(&'static str, OsString)>> {
    for &name in names {
        let Some(rest) = word.strip_prefix(name) else { continue };
        let value = match rest.strip_prefix("=") {
            Some(value) => Some(value.into()),
            None if rest.is_empty() => following.next().filter(|value| !value.starts_with("--")),
            None => continue,
        };
        return Ok(Some((name, value.ok_or(Error::MissingValue(name))?)));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments> {
        Arguments::parse(line.split(' ').map(Into::into).collect())
    }

    #[test]
    fn only_our_option_is_taken_and_the_programs_arguments_are_left_alone() {
        let line =
            "r -rq --targets=spirv --target t --config a=1 --targets nvptx -- --targets x -v";
        let arguments = parse(line).unwrap();
        assert_eq!(
            arguments.targets.as_deref(),
            targets::parse(["nvptx", "spirv"]).ok().as_deref()
        );
        assert_eq!(arguments.verbosity, Some(Verbosity::Quiet));
        assert_eq!(
            arguments.for_cargo(["ours".into()]).join(" ".as_ref()),
            "run --config a=1 ours -rq --target t -- --targets x -v"
        );
    }

    #[test]
    fn the_value_of_a_short_option_is_not_a_run_of_flags() {
        assert_eq!(parse("build -pquiver").unwrap().verbosity, None);
    }

    #[test]
    fn an_option_without_its_value_is_an_error() {
        for line in ["build --targets", "build --targets --release"] {
            assert_eq!(parse(line).unwrap_err().to_string(), "`--targets` needs a value");
        }
    }
}
