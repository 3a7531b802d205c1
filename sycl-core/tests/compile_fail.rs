//! Each rule that the types enforce, with what rustc says about it.
//!
//! In the files of `compile_fail`, a comment `// error: TEXT` says that the next line is refused with a
//! message that has this text. No other line may be refused. Whole messages are not pinned, since each
//! release of rustc words them anew. The text may be in a span's label, which `ui_test` cannot match.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use sycl_time_limit::TimeLimit;

/// The options that give rustc the library. Only cargo knows where its files lie.
static LIBRARY: LazyLock<Vec<String>> = LazyLock::new(|| {
    let output = Command::new(env!("CARGO"))
        .args(["check", "--package=sycl-core", "--offline", "--message-format=json"])
        .output_in_time();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut options = Vec::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        let Some(file) = message["filenames"][0].as_str() else { continue };
        options.push(format!("-Ldependency={}", Path::new(file).parent().unwrap().display()));
        if message["target"]["name"] == "sycl" {
            options.push(format!("--extern=sycl={file}"));
        }
    }
    options
});

/// The line and the text of each error in `file`.
fn errors(file: &Path) -> Vec<(u64, String)> {
    let output = Command::new("rustc")
        .args(["--edition=2024", "--emit=metadata", "--error-format=json", "-Awarnings"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .args(&*LIBRARY)
        .arg(file)
        .output_in_time();
    let located = |line: &str| {
        let message: Value = serde_json::from_str(line).unwrap();
        let span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        Some((span["line_start"].as_u64()?, message["rendered"].as_str()?.to_owned()))
    };
    String::from_utf8(output.stderr).unwrap().lines().filter_map(located).collect()
}

fn check(name: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_fail").join(name);
    let (source, errors) = (fs::read_to_string(&file).unwrap(), errors(&file));
    let expected: Vec<(u64, &str)> = (2..)
        .zip(source.lines())
        .filter_map(|(next, line)| Some((next, line.trim().strip_prefix("// error: ")?)))
        .collect();
    assert!(!expected.is_empty());
    for (line, text) in &errors {
        assert!(expected.iter().any(|(at, _)| at == line), "unexpected:\n{text}");
    }
    for (line, part) in expected {
        let here = errors.iter().filter(|&&(at, _)| at == line);
        let said: String = here.map(|(_, text)| text.as_str()).collect();
        // The comment itself may be quoted.
        let has = said.lines().any(|quoted| quoted.contains(part) && !quoted.contains("// error"));
        assert!(has, "{name}:{line} is not refused with `{part}`:\n{said}");
    }
}

#[test]
fn a_kernel_borrows_and_changes_nothing_of_the_host() {
    check("captures.rs");
}

#[test]
fn nothing_outlives_its_command_launch_or_group() {
    check("escapes.rs");
}

#[test]
fn values_stay_where_they_belong() {
    check("ownership.rs");
}

#[test]
fn groups_stay_with_their_item_and_collectives_do_not_nest() {
    check("groups.rs");
}

#[test]
fn common_mistakes_say_what_to_do() {
    check("mistakes.rs");
}

#[test]
fn a_chains_references_last_for_one_call() {
    check("chains.rs");
}

#[test]
fn a_product_takes_matrices_of_floats_and_lends_its_tables() {
    check("products.rs");
}

#[test]
fn views_and_scopes_lend_only_what_is_theirs() {
    check("views.rs");
}

#[test]
fn a_hash_maps_accessors_give_only_what_they_were_asked_for() {
    check("hash_maps.rs");
}
