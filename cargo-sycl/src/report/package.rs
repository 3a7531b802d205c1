//! Names the package whose code only the host can run, and suggests features that may avoid that code.
//!
//! Nothing says what a feature does, so the suggestions go by the words in its name.

use std::path::{self, PathBuf};

use serde::{Deserialize, Serialize};
use sycl_compiler::Frame;

use super::is_ours;

/// Words in the names of features that choose portable Rust code, the most telling first.
const PORTABLE: [&str; 8] =
    ["pure", "portable", "soft", "software", "rust", "scalar", "fallback", "libm"];

/// Words in the names of features that bring in code for the host alone.
const HOST_ONLY: [&str; 12] = [
    "asm", "assembly", "simd", "ffi", "c", "cc", "sys", "native", "runtime", "detect", "std",
    "threads",
];

/// Words that invert the next one, as in `no-asm`.
const NEGATIONS: [&str; 3] = ["no", "disable", "without"];

/// A library of the program, as cargo described it to rustc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    /// The folder of its manifest.
    pub(crate) folder: PathBuf,
    /// Whether it is the user's own.
    pub(crate) is_local: bool,
    /// All that its manifest declares.
    pub(crate) features: Vec<String>,
    pub(crate) enabled: Vec<String>,
}

pub(super) struct Advice {
    /// The package that has the offending line.
    pub(super) culprit: String,
    pub(super) notes: Vec<String>,
    pub(super) help: Option<String>,
}

/// `None` if the last of `calls` outside the standard library is the user's to change.
pub(super) fn advise(calls: &[Frame], packages: &[Package]) -> Option<Advice> {
    let mut chain: Vec<&Package> = Vec::new();
    for call in calls.iter().filter(|call| !is_ours(call)) {
        let Some(file) = call.location.as_ref().map(|at| &at.file) else { continue };
        let is_foreign = |package: &&Package| !package.is_local || package.suggestion().is_some();
        match owner(file, packages).filter(is_foreign) {
            Some(package) if chain.iter().all(|known| known.folder != package.folder) => {
                chain.push(package)
            }
            None if super::source::is_local(file) => chain.clear(),
            _ => {}
        }
    }
    let suggestions: Vec<_> = chain.iter().filter_map(|package| package.suggestion()).collect();
    Some(Advice {
        culprit: chain.last()?.name.clone(),
        notes: chain.iter().map(|package| package.describe_features()).collect(),
        help: (!suggestions.is_empty()).then(|| suggestions.join("\n")),
    })
}

/// The package that a source `file` belongs to. One package's folder may hold others.
fn owner<'a>(file: &str, packages: &'a [Package]) -> Option<&'a Package> {
    let file = path::absolute(file).ok()?;
    let around = packages.iter().filter(|package| file.starts_with(&package.folder));
    around.max_by_key(|package| package.folder.as_os_str().len())
}

impl Package {
    fn features(&self, are_enabled: bool) -> impl Iterator<Item = &str> {
        let named = self.features.iter().filter(|feature| *feature != "default");
        named.filter(move |it| self.enabled.contains(it) == are_enabled).map(String::as_str)
    }

    fn describe_features(&self) -> String {
        let [on, off] = [true, false].map(|are_enabled| quoted(self.features(are_enabled), ", "));
        match (on.is_empty(), off.is_empty()) {
            (true, true) => format!("`{}` has no features", self.name),
            (true, false) => format!("the features of `{}` are all off: {off}", self.name),
            (false, true) => format!("the features of `{}` are all on: {on}", self.name),
            (false, false) => {
                format!("the features of `{}` are {on} (on), and {off} (off)", self.name)
            }
        }
    }

    /// Features to turn on, if any sounds portable, and otherwise features to turn off.
    fn suggestion(&self) -> Option<String> {
        let name = &self.name;
        let mut portable: Vec<_> =
            self.features(false).filter_map(|it| Some((portability(it)?, it))).collect();
        portable.sort_unstable();
        if let Some((_, best)) = portable.first() {
            let all = quoted(portable.iter().map(|&(_, feature)| feature), " or ");
            return Some(format!(
                "`{name}` may use portable Rust code with its feature {all}: \
                 try `features = [\"{best}\"]` in Cargo.toml"
            ));
        }
        let is_host_only = |feature: &&str| {
            portability(feature).is_none() && words(feature).any(|word| HOST_ONLY.contains(&word))
        };
        let host_only = quoted(self.features(true).filter(is_host_only), " or ");
        let how = match self.enabled.iter().any(|feature| feature == "default") {
            true => ": try `default-features = false` in Cargo.toml",
            false => "",
        };
        (!host_only.is_empty()).then(|| {
            format!("`{name}` may use portable Rust code without its feature {host_only}{how}")
        })
    }
}

fn words(feature: &str) -> impl Iterator<Item = &str> {
    feature.split(['-', '_'])
}

/// If the name of `feature` promises portable code, its rank among such names.
fn portability(feature: &str) -> Option<usize> {
    let negated = NEGATIONS.iter().find_map(|negation| feature.strip_prefix(negation));
    if negated.is_some_and(|rest| words(rest).any(|word| HOST_ONLY.contains(&word))) {
        return Some(0);
    }
    let rank = PORTABLE.iter().position(|&portable| words(feature).any(|word| word == portable));
    rank.filter(|_| !words(feature).any(|word| NEGATIONS.contains(&word)))
}

fn quoted<'a>(features: impl Iterator<Item = &'a str>, separator: &str) -> String {
    features.map(|feature| format!("`{feature}`")).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use sycl_abi::failure::SourceLocation;

    use super::*;

    fn package(name: &str, features: &str, enabled: &str) -> Package {
        let [features, enabled] =
            [features, enabled].map(|list| list.split_whitespace().map(String::from).collect());
        let folder = format!("/registry/{name}").into();
        Package { name: name.into(), folder, is_local: false, features, enabled }
    }

    fn suggestion(features: &str, enabled: &str) -> String {
        package("x", features, enabled).suggestion().unwrap_or_default()
    }

    #[test]
    fn a_suggestion_is_a_change_from_what_is_enabled() {
        assert!(
            suggestion("use-libm no_rust force-soft std", "std")
                .contains("`force-soft` or `use-libm`:")
        );
        assert!(suggestion("noasm serde", "").contains("[\"noasm\"]"));
        assert!(
            suggestion("default pure asm", "default pure asm")
                .ends_with("`asm`: try `default-features = false` in Cargo.toml")
        );
        assert!(suggestion("asm std", "asm").ends_with("without its feature `asm`"));
        assert_eq!(suggestion("no-asm asm serde", "no-asm serde"), "");
    }

    #[test]
    fn the_innermost_package_is_named_unless_it_calls_back_into_the_users_code() {
        let packages = [package("zip", "rust_backend", ""), package("zip-sys", "", "")];
        let advise = |files: &[&str]| {
            let frame = |&file: &&str| Frame {
                function: "f".into(),
                location: Some(SourceLocation { file: file.into(), line: 1, column: 1 }),
            };
            advise(&files.iter().map(frame).collect::<Vec<_>>(), &packages)
        };
        let calls = ["src/main.rs", "/registry/zip/a.rs", "/registry/zip-sys/a.rs", "/rustc/a.rs"];
        let advice = advise(&calls).unwrap();
        assert_eq!((&*advice.culprit, advice.notes.len()), ("zip-sys", 2));
        assert!(advice.help.unwrap().starts_with("`zip` may use"));
        assert!(advise(&["/registry/zip/a.rs", "src/main.rs"]).is_none());
    }
}
