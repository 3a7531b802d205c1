//! A newcomer installs the command, starts a project with it and runs that, all outside the checkout.
//!
//! Both builds share the repository's build folder, so that other people's crates are not compiled again.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cargo_metadata::{MetadataCommand, Package};

use crate::arguments::assert_one_error;
use crate::os;
use crate::project::{self, Project};
use crate::run::{self, Run, assert_has, has_vulkan};

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// An empty folder outside the checkout. It is the same in each run, or builds from it would pile up.
fn outside(name: &str) -> PathBuf {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(checkout());
    let folder = env::temp_dir().join(format!("cargo sycl {name} {hash:x}"));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    folder
}

fn within(folder: &Path, program: impl AsRef<Path>, line: &str) -> Command {
    let mut command = run::command(program.as_ref());
    command.args(line.split_whitespace()).current_dir(folder).env("CARGO_INCREMENTAL", "0");
    command
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", project::shared_build());
    command
}

fn published() -> Vec<Package> {
    let metadata = MetadataCommand::new().current_dir(checkout()).no_deps().exec().unwrap();
    metadata.packages.into_iter().filter(|package| package.publish.is_none()).collect()
}

/// Runs `cargo install` with the options that `source` adds, into `folder/home`.
fn install(folder: &Path, source: impl FnOnce(&mut Command) -> &mut Command) {
    let line = "install --debug --locked --root home \
        --config profile.dev.debug='line-tables-only'";
    let mut cargo = within(folder, run::cargo(), line);
    cargo.args(
        published()
            .iter()
            .map(|it| format!("--config=profile.dev.package.{}.debug=false", it.name)),
    );
    source(&mut cargo).succeeds();
}

/// Cargo, which finds the command in `folder/home`.
fn cargo(folder: &Path, line: &str) -> Command {
    let path = env::var_os("PATH").unwrap();
    let path = [folder.join("home/bin")].into_iter().chain(env::split_paths(&path));
    let mut cargo = within(folder, run::cargo(), line);
    cargo.env("PATH", env::join_paths(path).unwrap()).env("SYCL_DEVICE", "vulkan");
    cargo
}

/// Starts the project `folder/first`, which must depend on `library`.
fn start(folder: &Path, library: &str) -> PathBuf {
    cargo(folder, "sycl new first").succeeds();
    let project = folder.join("first");
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    assert_has(&manifest, &format!("sycl-core = {library}\n"));
    fs::copy(checkout().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    project
}

fn run_project(folder: &Path) {
    let line =
        "sycl run --manifest-path first/Cargo.toml --config profile.dev.debug='line-tables-only'";
    assert_has(&cargo(folder, line).succeeds().stdout, "[2.0, 4.0, 6.0] from vulkan:");
}

#[test]
#[ignore = "compiles the command again, so it is left to `cargo xtask test --all`"]
fn from_a_repository() {
    if !has_vulkan() {
        return;
    }
    let folder = outside("git");
    let git = |line: &str| {
        let mut git = within(checkout(), "git", line);
        git.env("GIT_DIR", folder.join("sycl")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        // The same files make the same commit, so cargo keeps one copy of them.
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "a"), ("EMAIL", "a@b"), ("DATE", "2020-01-01T00:00Z")] {
                git.env(format!("GIT_{role}_{field}"), value);
            }
        }
        git.succeeds().stdout
    };
    git("init --bare");
    git("--work-tree=. add .");
    git("--work-tree=. commit --message=all");
    let url = os::url(&folder.join("sycl"));
    let commit = git("rev-parse HEAD");

    // `cargo install` takes a build of another commit for fresh, unless a setting differs too.
    let units = 256 + u32::from_str_radix(&commit[..6], 16).unwrap();
    let setting =
        |it: Package| format!("--config=profile.dev.package.{}.codegen-units={units}", it.name);
    // Offline, cargo would not even read a local repository.
    install(&folder, |cargo| {
        cargo.args(published().into_iter().map(setting));
        cargo.args(["cargo-sycl", "--git", &url]).env("CARGO_NET_OFFLINE", "false")
    });
    let project = start(&folder, &format!("{{ git = \"{url}\", rev = \"{}\" }}", commit.trim()));
    let tree = within(&project, run::cargo(), "tree --invert sycl-abi").succeeds().stdout;
    assert_has(tree.lines().next().unwrap(), &url);

    // Cargo has found the library there. The same files in the checkout are compiled already.
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    let patch = format!("[patch.'{url}']\nsycl-core.path = {:?}", checkout().join("sycl-core"));
    fs::write(project.join("Cargo.toml"), manifest + &patch).unwrap();
    fs::copy(checkout().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    run_project(&folder);
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn from_packaged_crates() {
    if !has_vulkan() {
        return;
    }
    let (folder, packages) = (outside("crates"), published());
    within(checkout(), run::cargo(), "package --no-verify --allow-dirty")
        .args(packages.iter().map(|package| format!("--package={}", package.name)))
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .succeeds();

    // The unpacked crates stand in for the registry's.
    let mut patches = String::from("[patch.crates-io]\n");
    for Package { name, version, description, license, keywords, categories, .. } in &packages {
        let unpacked = format!("{name}-{version}");
        // A packaged file has a fixed time, by which cargo would take an earlier build for fresh.
        within(&folder, "tar", &format!("-xmf target/package/{unpacked}.crate")).succeeds();
        patches += &format!("{name}.path = '{unpacked}'\n");

        assert!(description.is_some() && !keywords.is_empty() && !categories.is_empty(), "{name}");
        let licences = license.as_ref().unwrap().split(" OR ");
        let files =
            licences.map(|id| format!("LICENSE-{}", id.trim_end_matches("-2.0").to_uppercase()));
        for file in files.chain(["README.md".into()]) {
            assert!(folder.join(&unpacked).join(&file).is_file(), "{name} lacks {file}");
        }
    }
    fs::create_dir(folder.join(".cargo")).unwrap();
    fs::write(folder.join(".cargo/config.toml"), patches).unwrap();
    let command = folder.join(concat!("cargo-sycl-", env!("CARGO_PKG_VERSION")));
    within(&command, run::cargo(), "update --workspace").succeeds();

    install(&folder, |cargo| cargo.arg("--path").arg(&command));
    start(&folder, concat!("\"", env!("CARGO_PKG_VERSION"), "\""));
    run_project(&folder);
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_new_project_joins_a_workspace_and_replaces_nothing() {
    let project = Project::bare("joined");
    project.sycl("new member --name second").succeeds();
    assert_has(&project.read("Cargo.toml"), "members = [\"member\"]");
    let manifest = project.read("member/Cargo.toml");
    assert_has(&manifest, "name = \"second\"");
    assert_has(&manifest, &format!("sycl-core = {{ path = {:?} }}", checkout().join("sycl-core")));

    project.write("member/src/main.rs", "mine");
    assert_one_error(&mut project.sycl("new member"), "already exists", "");
    assert_eq!(project.read("member/src/main.rs"), "mine");
    assert_one_error(&mut project.sycl("new 1st"), "1st", "");
    assert!(!project.root.join("1st").exists());
}
