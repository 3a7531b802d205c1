//! `cargo sycl new`: starts a project with one kernel.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::{IoContext, Result};
use crate::{child, driver, role, shell};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The project's folder, which does not exist yet
    path: PathBuf,
    /// The package's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// The version control system, as for `cargo new`
    #[arg(long)]
    vcs: Option<String>,
}

pub(crate) fn run(Options { path, name, vcs }: &Options) -> Result<ExitCode> {
    let dependency = format!("[dependencies]\nsycl-core = {}\n", library_source()?);
    // Cargo checks the name, starts a repository and joins a workspace.
    let mut cargo = driver::cargo();
    cargo.args(["new", "--quiet", "--bin", "--edition=2024"]);
    cargo.args(name.iter().map(|name| format!("--name={name}")));
    cargo.args(vcs.iter().map(|vcs| format!("--vcs={vcs}")));
    let status = child::run(cargo.arg("--").arg(path))?;
    if status.success() {
        let (manifest, main) = (path.join("Cargo.toml"), path.join("src/main.rs"));
        let text = fs::read_to_string(&manifest).while_trying("read", &manifest)?;
        let (before, after) = text.split_once("[dependencies]\n").unwrap_or((&text, ""));
        fs::write(&manifest, [before, &dependency, after].concat())
            .while_trying("write", &manifest)?;
        fs::write(&main, include_str!("main.rs.in")).while_trying("write", &main)?;
        shell::status("Created", &format!("`{}`; in it, try `cargo sycl run`", path.display()));
    }
    Ok(child::exit_like(status))
}

/// The library from the same place as this command, so that the two match, as a TOML value.
fn library_source() -> Result<String> {
    // `cargo install` keeps this list beside the folder `bin`.
    let list = role::executable()?.with_file_name("../.crates.toml");
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("sycl-core");
    let in_checkout = || {
        let path = checkout.to_str().filter(|_| checkout.join("Cargo.toml").exists())?;
        Some(format!("{{ path = {} }}", quoted(path)))
    };
    let installed = fs::read_to_string(list).ok().and_then(|list| installed_from(&list));
    Ok(installed.or_else(in_checkout).unwrap_or_else(|| quoted(env!("CARGO_PKG_VERSION"))))
}

/// The repository or the registry that cargo's `list` of installed packages has for this command.
fn installed_from(list: &str) -> Option<String> {
    let list: toml::Table = list.parse().ok()?;
    let start = concat!("cargo-sycl ", env!("CARGO_PKG_VERSION"), " (");
    let mut packages = list.get("v1")?.as_table()?.keys();
    match packages.find_map(|id| id.strip_prefix(start)?.strip_suffix(')'))?.split_once('+')? {
        ("git", source) => {
            let (url, commit) = (source.split(['?', '#']).next()?, source.rsplit_once('#')?.1);
            Some(format!("{{ git = {}, rev = {} }}", quoted(url), quoted(commit)))
        }
        ("path", _) => None,
        _ => Some(quoted(env!("CARGO_PKG_VERSION"))),
    }
}

/// A JSON string is also a TOML string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
