//! Help text for a toolchain that cannot be used, with the commands of the package manager that
//! installed it.

use std::fs;
use std::path::Path;

use sycl_compiler::{LLVM_VARIABLE, LlvmLibraryError, LlvmVersion};

use super::TESTED;
use crate::os::ADVICE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Installer {
    /// With the toolchain's name.
    Rustup(String),
    Conda,
    Homebrew,
    Nix,
    Debian,
    Fedora,
    Unknown,
}

impl Installer {
    pub(super) fn of(sysroot: &Path) -> Self {
        let name = sysroot.file_name().unwrap_or_default();
        if sysroot.parent().is_some_and(|folder| folder.ends_with("toolchains")) {
            Self::Rustup(name.display().to_string())
        } else if sysroot.join("conda-meta").is_dir() {
            Self::Conda
        } else if sysroot.parent().is_some_and(|folder| folder.ends_with("Cellar/rust")) {
            Self::Homebrew
        } else if sysroot.starts_with("/nix/store") {
            Self::Nix
        } else if name == "usr" {
            Self::of_system(&fs::read_to_string(sysroot.join("lib/os-release")).unwrap_or_default())
        } else {
            Self::Unknown
        }
    }

    /// Derived distributions name their parents in `ID_LIKE`.
    fn of_system(os_release: &str) -> Self {
        let ids = os_release
            .lines()
            .filter_map(|it| it.strip_prefix("ID=").or(it.strip_prefix("ID_LIKE=")));
        let known = ids.flat_map(|ids| ids.split([' ', '"', '\''])).find_map(|id| match id {
            "debian" | "ubuntu" => Some(Self::Debian),
            "fedora" | "rhel" => Some(Self::Fedora),
            _ => None,
        });
        known.unwrap_or(Self::Unknown)
    }

    /// Names the versions that work, and the command that gets one.
    pub(super) fn to_switch(&self) -> String {
        let (oldest, newest) = (TESTED.start(), TESTED.end());
        let default = format!("rustup default 1.{newest}");
        let command = match self {
            Self::Rustup(_) => format!("rustup toolchain install 1.{newest}"),
            Self::Conda => {
                format!("conda install -c conda-forge \"rust>=1.{oldest},<1.{}\"", newest + 1)
            }
            Self::Nix => format!("nix-shell -p rustup --command '{default}; return'"),
            Self::Debian => format!("sudo apt install rustup && {default}"),
            Self::Fedora => {
                format!("sudo dnf install rustup && rustup-init --default-toolchain 1.{newest}")
            }
            Self::Homebrew | Self::Unknown => (ADVICE.install_rustup)(&format!("1.{newest}")),
        };
        let then =
            matches!(self, Self::Rustup(_)).then(|| format!(" and use `cargo +1.{newest} sycl`"));
        format!("{}; to get one, run `{command}`{}", what_works(), then.unwrap_or_default())
    }

    /// What to do about `error`, for a rustc whose own LLVM has this `major` version.
    pub(super) fn to_repair(&self, error: &LlvmLibraryError, major: u32) -> String {
        if sycl_compiler::chosen_llvm().is_some() || ADVICE.install_llvm.is_some() {
            return to_get_llvm(major);
        }
        let remedy = match (error, self) {
            (LlvmLibraryError::TooOld { .. } | LlvmLibraryError::Unintelligible { .. }, _) => {
                return self.to_switch();
            }
            (LlvmLibraryError::Unanswered { .. }, _) => {
                "if that is a script, have it pass its standard input on to rustc".into()
            }
            (LlvmLibraryError::NotShared { .. }, _) | (_, Self::Unknown) => {
                "use one of rustup's official toolchains".into()
            }
            (_, Self::Rustup(name)) => {
                format!(
                    "run `rustup toolchain uninstall {name} && rustup toolchain install {name}`"
                )
            }
            (_, Self::Conda) => "run `conda install -c conda-forge --force-reinstall rust`".into(),
            (_, Self::Homebrew) => "run `brew reinstall rust`".into(),
            (_, Self::Nix) => "build cargo-sycl with the same nixpkgs as rustc".into(),
            (_, Self::Debian) => format!("run `sudo apt install --reinstall libllvm{major}`"),
            (_, Self::Fedora) => "run `sudo dnf reinstall 'llvm*-libs'`".into(),
        };
        format!("{remedy}, or set `{LLVM_VARIABLE}` to {}", a_library(major))
    }
}

/// For a library that is absent or unfit, and is not rustc's own.
pub(super) fn to_get_llvm(major: u32) -> String {
    let set = format!("set `{LLVM_VARIABLE}` to {}", a_library(major));
    match (sycl_compiler::chosen_llvm(), ADVICE.install_llvm) {
        (None, Some(install)) => format!("run `{}`, or {set}", install(major)),
        (None, None) => set,
        (Some(_), _) => format!("{set}, or unset it"),
    }
}

fn a_library(major: u32) -> String {
    let major = major.max(LlvmVersion::TESTED[0]);
    format!("the path of `{}`, of LLVM {major} or later", (ADVICE.llvm_library)(major))
}

pub(super) fn what_works() -> String {
    format!("this cargo-sycl works with {}", tested_versions())
}

pub(super) fn tested_versions() -> String {
    let llvm = LlvmVersion::TESTED.map(|major| major.to_string()).join(" or ");
    format!("Rust 1.{} to 1.{}, on LLVM {llvm}", TESTED.start(), TESTED.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sysroot_tells_what_installed_it() {
        let root = tempfile::tempdir().unwrap();
        let with = |sysroot: &str, file: &str, text: &str| {
            let sysroot = root.path().join(sysroot);
            fs::create_dir_all(sysroot.join(file).parent().unwrap()).unwrap();
            fs::write(sysroot.join(file), text).unwrap();
            Installer::of(&sysroot)
        };
        assert_eq!(with("toolchains/1.96", "bin/rustc", ""), Installer::Rustup("1.96".into()));
        assert_eq!(with("envs/gpu", "conda-meta/history", ""), Installer::Conda);
        assert_eq!(with("Cellar/rust/1.98.0", "bin/rustc", ""), Installer::Homebrew);
        assert_eq!(with("opt/rust", "bin/rustc", ""), Installer::Unknown);
        assert_eq!(Installer::of("/nix/store/0a1b-rustc-1.96.0".as_ref()), Installer::Nix);
        for (release, installer) in [
            ("NAME=\"Debian\"\nID=debian\n", Installer::Debian),
            ("ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", Installer::Debian),
            ("ID=fedora\n", Installer::Fedora),
            ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n", Installer::Fedora),
            ("ID=arch\nBUILD_ID=debian\n", Installer::Unknown),
        ] {
            assert_eq!(with("usr", "lib/os-release", release), installer, "{release}");
        }
    }
}
