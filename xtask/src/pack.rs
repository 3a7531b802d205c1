//! `cargo xtask pack`: the tests, examples and benchmark, for a machine with a GPU and no Rust.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::workspace::{self, Artifact, KERNEL_FOLDERS, Workspace};

/// The archive's name, and that of the one folder in it.
const NAME: &str = "sycl-pack";

const LARGEST_ARCHIVE: u64 = 50_000_000;

pub(crate) fn run(workspace: &Workspace, folder: &Path, profile: &OsStr) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let built = workspace::build(workspace::cargo().args(["build", "--package=cargo-sycl"]))?;
    let executables = workspace::build(
        Command::new(&workspace::find(&built, "cargo-sycl", false)?.path)
            .args(["build", "--bins", "--examples", "--tests", "--benches", "--profile"])
            .arg(profile)
            .args(workspace.select("--package", &KERNEL_FOLDERS))
            .args(workspace.select("--package", &["backends"])),
    )?;

    let staging = workspace.target.join(NAME);
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    for part in KERNEL_FOLDERS {
        fs::create_dir_all(staging.join(part))?;
    }
    for executable in &executables {
        if let Some(place) = place(executable, &workspace.root) {
            let copy = staging.join(place);
            ensure!(!copy.exists(), "two executables would be {}", copy.display());
            process::strip(&executable.path, &copy)?;
        }
    }
    let script = staging.join("run");
    fs::write(&script, include_str!("run.sh"))?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;

    let archive = std::path::absolute(folder.join(format!("{NAME}.tar.gz")))?;
    process::run(
        Command::new("tar").arg("-czf").arg(&archive).arg(NAME).current_dir(&workspace.target),
    )?;
    let size = fs::metadata(&archive)?.len();
    let description = format!("{} ({:.1} MB)", archive.display(), size as f64 / 1e6);
    ensure!(size <= LARGEST_ARCHIVE, "{description} is over {} MB", LARGEST_ARCHIVE / 1_000_000);
    process::status("Packed", format!("{description}: unpack it and start {NAME}/run"));
    Ok(())
}

/// Where an executable goes in the pack. Unit tests need no GPU, and the examples' tests start programs
/// by their paths in the target folder, so neither goes. Nor does a benchmark that
/// must be built where it runs.
fn place(executable: &Artifact, root: &Path) -> Option<PathBuf> {
    let package = executable.folder.strip_prefix(root).ok()?;
    let (top, name) = (package.iter().next()?.to_str()?, &executable.name);
    Some(match (top, executable.kind.as_str(), executable.is_test) {
        ("benches", ..) if name == "build-time" || name == "cpu-speed" => return None,
        ("tests", "test", _) => format!("tests/{name}").into(),
        ("backends", "test", _) => {
            format!("tests/{}-{name}", package.file_name()?.display()).into()
        }
        ("examples" | "benches", "bin" | "example", false) | ("benches", "bench", _) => {
            Path::new(top).join(name)
        }
        _ => return None,
    })
}
