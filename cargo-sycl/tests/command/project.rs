//! Copies of the projects in `fixtures`, in folders whose names have spaces.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use cargo_metadata::Message;

use crate::os;
use crate::run::{self, Run};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug)]
pub(crate) struct Project {
    name: &'static str,
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
}

/// An empty folder for the test `name`, kept afterwards to be looked at.
pub(crate) fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo sycl").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The target folder of all projects that use `sycl-core`.
pub(crate) fn shared_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo sycl").join("shared target")
}

/// The repository's own folder of intermediate files. Builds that share it share their dependencies.
pub(crate) fn shared_build() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// The example `launches` of the project `app`, built once.
pub(crate) fn launcher() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let project = Project::app("launcher");
        project.sycl("build --example launches").succeeds();
        let copy = os::executable(project.root.join("launches"));
        let built = os::executable(project.target.join("debug/examples/launches"));
        os::copy_executable(&built, &copy);
        copy
    });
    &BINARY
}

/// Compiles `source` into the shared library `file`.
pub(crate) fn library(file: &Path, source: &str, link_arguments: &[String]) {
    let rust = file.with_file_name("stand_in.rs");
    fs::write(&rust, source).unwrap();
    run::command("rustc")
        .args(["--edition=2024", "--crate-type=cdylib", "-o"])
        .args([file, &rust])
        .args(link_arguments.iter().map(|argument| format!("-Clink-arg={argument}")))
        .succeeds();
    fs::remove_file(rust).unwrap();
}

impl Project {
    /// The project that uses `sycl-core`. All its copies share a target folder.
    pub(crate) fn app(name: &'static str) -> Self {
        let project = Self::copy_of("app", name, &shared_target());
        // The copies' examples would overwrite each other's, so only one has this one.
        if name != "launcher" {
            fs::remove_file(project.root.join("examples/launches.rs")).unwrap();
        }
        fs::copy(Path::new(PACKAGE).join("../Cargo.lock"), project.root.join("Cargo.lock"))
            .unwrap();
        project
    }

    /// The project that builds in a moment.
    pub(crate) fn bare(name: &'static str) -> Self {
        Self::copy_of("bare", name, "target".as_ref())
    }

    fn copy_of(fixture: &str, name: &'static str, target: &Path) -> Self {
        let root = scratch(name);
        let project = Self { name, target: root.join(target), root };
        project
            .copy_folder(&Path::new(PACKAGE).join("tests/fixtures").join(fixture), Path::new(""));
        project
    }

    fn copy_folder(&self, from: &Path, to: &Path) {
        let nonce = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().subsec_nanos();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let to = to.join(entry.file_name().to_str().unwrap().trim_end_matches(".in"));
            if entry.path().is_dir() {
                self.copy_folder(&entry.path(), &to);
            } else {
                let text = fs::read_to_string(entry.path())
                    .unwrap()
                    .replace("@NAME@", self.name)
                    .replace("@NONCE@", &nonce.to_string())
                    .replace("@SYCL_CORE@", &format!("{PACKAGE}/../sycl-core"));
                self.write(to, &text);
            }
        }
    }

    pub(crate) fn write(&self, file: impl AsRef<Path>, text: &str) -> PathBuf {
        let file = self.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    /// Compiles a tool that changes or logs its arguments in `body`, and then runs them. It sees `words` and `log`,
    /// which adds a line to `<name>.log`.
    pub(crate) fn tool(&self, name: &str, body: &str) -> PathBuf {
        let source = include_str!("../fixtures/tool.rs").replace("// BODY", body);
        let (source, tool) = (self.write("tool.rs", &source), os::executable(self.root.join(name)));
        run::command("rustc").args(["--edition=2024", "-o"]).args([&tool, &source]).succeeds();
        tool
    }

    /// Writes a shell script.
    #[cfg(unix)]
    pub(crate) fn script(&self, file: &str, body: &str) -> PathBuf {
        use std::os::unix::fs::PermissionsExt;

        let text = self.write(format!("{file}.txt"), &format!("#!/bin/sh\n{body}\n"));
        let script = self.root.join(file);
        os::copy_executable(&text, &script);
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        script
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        run::assert_has(&text, old);
        self.write(file, &text.replacen(old, new, 1));
    }

    fn here(&self, mut command: Command) -> Command {
        command.current_dir(&self.root).env("CARGO_TARGET_DIR", &self.target);
        command.env("SYCL_DEVICE", "vulkan");
        if self.target == shared_target() {
            command.env("CARGO_BUILD_BUILD_DIR", shared_build());
        }
        command
    }

    pub(crate) fn sycl(&self, line: &str) -> Command {
        self.here(run::sycl(line))
    }

    pub(crate) fn cargo(&self, line: &str) -> Command {
        let mut cargo = run::command(run::cargo());
        cargo.args(line.split_whitespace());
        self.here(cargo)
    }

    /// The folder in which the library `name` has its bitcode, after a debug build.
    pub(crate) fn bitcode_of(&self, name: &str) -> PathBuf {
        let captured = self.sycl("build --message-format=json").succeeds().stdout;
        let mut messages = Message::parse_stream(captured.as_bytes()).map(Result::unwrap);
        let rlib = messages.find_map(|message| match message {
            Message::CompilerArtifact(it) if it.target.name == name => {
                it.filenames.first().cloned()
            }
            _ => None,
        });
        let rlib = rlib.unwrap();
        let stem = rlib.file_stem().unwrap().strip_prefix("lib").unwrap();
        rlib.with_file_name("sycl-bitcode").join(stem).into()
    }

    /// The package's binary in `target/<profile>`.
    pub(crate) fn binary(&self, profile: &str) -> PathBuf {
        os::executable(self.target.join(profile).join(self.name))
    }

    /// Runs `cargo sycl inspect` on the debug binary.
    pub(crate) fn inspect(&self, options: &str) -> Command {
        let mut command = run::sycl("inspect");
        command.arg(self.binary("debug")).args(options.split_whitespace());
        command
    }

    /// The first line of the listing, such as `1 kernel for nvptx`.
    #[track_caller]
    pub(crate) fn summary(&self) -> String {
        self.inspect("").succeeds().stdout.lines().next().unwrap().into()
    }

    /// Asserts that each image of the debug binary's one kernel has this constant.
    #[track_caller]
    pub(crate) fn assert_images_have(&self, constant: u32) {
        for target in ["nvptx", "spirv"] {
            let image = self.inspect(&format!("--image {target}")).succeeds().stdout;
            run::assert_has(&image, &constant.to_string());
        }
    }
}
