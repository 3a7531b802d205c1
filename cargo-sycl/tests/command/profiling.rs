//! `cargo sycl profile`, and what NVIDIA's profilers are given.

use std::fs;

use serde_json::Value;

use crate::arguments::assert_one_error;
use crate::os;
use crate::project::{Project, launcher, scratch};
use crate::run::{self, Run, assert_has, has_vulkan};

#[test]
fn each_launch_and_transfer_is_in_the_table_and_the_timeline() {
    if !has_vulkan() {
        return;
    }
    let folder = scratch("profiled");
    // The program panics at its last argument, and what ran before is still shown.
    let mut profile = run::sycl("profile");
    profile.arg(launcher()).args(["--", "1", "2", "3", "--output"]).current_dir(&folder);
    // With unified memory there would be no transfer.
    let captured = profile.env("SYCL_DEVICE", "vulkan").env("SYCL_MASK", "unified-memory").fails();
    let count = |what: &str| {
        let row = captured.stdout.lines().find(|row| row.contains(what)).expect(&captured.stdout);
        row.split_whitespace().nth(3).unwrap()
    };
    assert_eq!([count("  kernel launches::main::"), count("  download of 48 B at ")], ["3", "3"]);
    assert_eq!(count("  compile launches::main::"), "1");

    let timeline = fs::read(folder.join("sycl-profile.json")).unwrap();
    let timeline: Value = serde_json::from_slice(&timeline).unwrap();
    let spans = |title: &str| {
        let events = timeline["traceEvents"].as_array().unwrap().iter();
        let named = events.filter(|event| event["name"].as_str().unwrap().starts_with(title));
        named.map(|it| ["ts", "dur"].map(|key| it[key].as_f64().unwrap())).collect::<Vec<_>>()
    };
    let (kernels, downloads) = (spans("kernel"), spans("download"));
    assert_eq!((kernels.len(), downloads.len()), (3, 3));
    assert!(kernels.iter().all(|&[_, duration]| duration > 0.0));
    let [start, duration] = spans("compile")[0];
    assert!(start + duration <= kernels[0][0], "the two clocks are aligned");
}

#[test]
fn a_project_is_built_and_run_and_a_bad_argument_loses_nothing() {
    let project = Project::bare("unprofiled");
    let timeline = project.write("sycl-profile.json", "earlier");
    let captured = project.sycl("profile --features other -- word").succeeds();
    assert_eq!(captured.stdout, "word\n");
    assert_has(&captured.stderr, "warning: the program ran no kernel");
    project.assert_images_have(2220002);

    assert_one_error(&mut project.sycl("profile --output no/file"), "cannot write `no/file`", "");
    assert_one_error(&mut project.sycl("profile absent"), "cannot run", "");
    assert_eq!(fs::read_to_string(timeline).unwrap(), "earlier");
}

#[test]
fn line_info_adds_lines_to_ptx_and_no_instruction() {
    let project = Project::bare("lined");
    let ptx = |options: &str| {
        project.sycl(&format!("build {options}")).succeeds();
        project.inspect("--image nvptx").succeeds().stdout
    };
    let instructions =
        |ptx: &str| ptx.lines().filter(|line| line.ends_with(';')).collect::<String>();
    let plain = ptx("");
    assert!(!plain.contains(".loc\t"), "{plain}");

    for line in [3, 4] {
        let ptx = ptx("--line-info");
        assert_eq!(instructions(&ptx), instructions(&plain));
        assert_has(&ptx, ".target sm_70\n");
        let (before, _) = ptx.split_once("1110001").unwrap();
        let place: Vec<_> = before.rsplit_once(".loc").unwrap().1.split_whitespace().collect();
        assert_eq!(place[1], line.to_string());
        let file = project.root.join(os::native("maths/src/lib.rs"));
        assert_has(&ptx, &format!(".file\t{} {file:?}", place[0]));
        project.edit("maths/src/lib.rs", "pub fn", "\npub fn");
    }
}
