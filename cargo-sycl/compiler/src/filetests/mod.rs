//! Runs the `.ll` files in the crate's `filetests/`, whose README gives their format.

mod analyses;
mod case;
mod check;
mod passes;
mod targets;

use std::path::Path;

use self::case::Case;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{self, LlvmVersion};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/filetests");

/// What each `RUN` line of a file gives, under that line.
fn output(source: &str) -> String {
    let runs: Vec<_> = case::directives(source, "RUN").collect();
    assert!(!runs.is_empty(), "the file has no `RUN` line");
    runs.iter().map(|steps| format!("; RUN: {steps}\n{}\n", Case::new(source).run(steps))).collect()
}

fn run_folder(folder: &str) {
    insta::glob!(FOLDER, &format!("{folder}/**/*.ll"), |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let output = output(&source);
        if let Err(unmet) = check::run(&source, &output) {
            panic!("{}: {unmet}, in\n{output}", path.display());
        }
        // Each LLVM optimises and prints in its own way, so the others are held only to the `CHECK` lines.
        if llvm::version().major == LlvmVersion::TESTED[0] {
            let mut settings = insta::Settings::clone_current();
            settings.set_snapshot_path(path.parent().unwrap());
            settings.remove_snapshot_suffix();
            settings.remove_input_file();
            settings.set_prepend_module_to_snapshot(false);
            settings.set_omit_expression(true);
            settings.bind(|| insta::assert_snapshot!(stem(path), output));
        }
    });
}

macro_rules! folders {
    ($($folder:ident),*) => {$(
        #[test]
        fn $folder() {
            run_folder(stringify!($folder));
        }
    )*};
}

folders!(analysis, transform, passes, codegen, workarounds, kernels);

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().to_owned()
}

fn stems(folder: &Path) -> Vec<String> {
    folder.read_dir().into_iter().flatten().map(|entry| stem(&entry.unwrap().path())).collect()
}

/// Those of `names` for which `folder` has no `name.ll` or `name-*.ll`.
fn untested(folder: &str, names: impl IntoIterator<Item = String>) -> Vec<String> {
    let files = stems(&Path::new(FOLDER).join(folder));
    let is_tested = |name: &str| files.iter().any(|file| file.split('-').next() == Some(name));
    names
        .into_iter()
        .filter(|name| !is_tested(name))
        .map(|name| format!("{folder}/{name}"))
        .collect()
}

#[test]
fn every_pass_and_analysis_has_a_file() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let modules = |folder: &str| {
        let mut names = stems(&source.join(folder));
        names.retain(|name| !["mod", "snapshots", "tests"].contains(&name.as_str()));
        names
    };
    // The workarounds have a file for each flag instead.
    let phases = modules("passes").into_iter().filter(|phase| phase != "workarounds");
    let folders = phases
        .map(|phase| format!("passes/{phase}"))
        .chain(["analysis", "transform"].map(String::from));
    let missing: Vec<_> = folders.flat_map(|folder| untested(&folder, modules(&folder))).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn every_workaround_has_a_file() {
    let names = Workarounds::all().iter_names().map(|(name, _)| name.to_lowercase());
    assert_eq!(untested("workarounds", names), [""; 0]);
}
