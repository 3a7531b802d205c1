//! Finds the folder for a build's intermediate files.
//!
//! It is not the one that plain cargo uses, so that neither build undoes the other.

use std::env;
use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, MetadataCommand};
use tempfile::TempDir;

use super::arguments::{Action, Arguments};
use crate::error::{Error, IoContext, Result};
use crate::{settings, targets};

#[derive(Debug)]
pub(super) enum BuildRoot {
    Project(PathBuf),
    /// For installing a package from a registry or a repository.
    Temporary(TempDir),
}

impl BuildRoot {
    /// Also checks the packages' lists of targets, so that a mistake in one shows before a long build.
    pub(super) fn find(arguments: &Arguments) -> Result<Self> {
        if arguments.manifest.is_none() {
            if arguments.action == Action::Install {
                let folder = TempDir::with_prefix("cargo-sycl-install");
                return folder.map(Self::Temporary).while_trying("write in", env::temp_dir());
            }
            let current = env::current_dir().while_trying("read", "the current folder")?;
            if !current.ancestors().any(|folder| folder.join("Cargo.toml").exists()) {
                return Err(Error::NoProject(current));
            }
        }
        let metadata = metadata(arguments)?;
        for package in &metadata.packages {
            targets::of_package(package.manifest_path.as_std_path())?;
        }
        let folder = metadata.build_directory.unwrap_or(metadata.target_directory);
        Ok(Self::Project(folder.join(settings::BUILD_FOLDER).into()))
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Project(folder) => folder,
            Self::Temporary(folder) => folder.path(),
        }
    }
}

fn metadata(arguments: &Arguments) -> Result<Metadata> {
    let mut command = MetadataCommand::new();
    let options = arguments.config_options().map(|word| word.display().to_string());
    command.no_deps().other_options(options.collect::<Vec<_>>()).env("CARGO_TERM_COLOR", "never");
    if let Some(manifest) = &arguments.manifest {
        command.manifest_path(manifest);
    }
    if let Some(folder) = &arguments.target_dir {
        command.env("CARGO_TARGET_DIR", folder);
    }
    command.exec().map_err(|error| match error {
        cargo_metadata::Error::CargoMetadata { stderr } => {
            Error::Project(stderr.trim().trim_start_matches("error: ").into())
        }
        other => Error::Tool { command: "cargo metadata".into(), output: other.to_string() },
    })
}
