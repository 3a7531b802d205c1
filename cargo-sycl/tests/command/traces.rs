//! `replay --against`.

use std::fs;

use crate::arguments::assert_one_error;
use crate::bundles::{VERSION_1, bytes, output_file, replay, repro};
use crate::project::scratch;
use crate::run::{Run, assert_has, has_device, has_vulkan};

/// One changed word of the input stands for a driver that loads it wrongly.
#[test]
fn the_first_value_that_differs_is_named() {
    for device in ["vulkan:0", "opencl:0"].into_iter().filter(|device| has_device(device)) {
        let folder = scratch(&format!("traced-{}", device.replace(':', "-")));
        let (bundle, trace) = (folder.join("bundle"), folder.join("trace.json"));
        repro(&bundle, device, "--launch 2 -- 2 10").succeeds();
        let same = replay(&bundle).args(["--against", device]).succeeds();
        assert_has(&same.stdout, "the results are the reference's");

        replay(&bundle).arg("--save-trace").arg(&trace).succeeds();
        fs::write(output_file(&bundle, "before"), bytes([11, 99, 16, 56])).unwrap();
        let report = replay(&bundle).arg("--against-trace").arg(&trace).fails().stdout;
        let (_, first) = report.split_once("the first value that differs is\n").expect(&report);
        let lines: Vec<_> = first.lines().map(str::trim).collect();
        assert_has(lines[0], "= OpLoad");
        assert_eq!(lines[1], "here       computed 4 times, within 0xb..=0x63");
        assert_eq!(lines[2], "reference  computed 4 times, within 0xb..=0x38");

        if has_vulkan() {
            let mut foreign = replay(VERSION_1.as_ref());
            foreign.arg("--against-trace").arg(folder.join("bundle/bundle.json"));
            assert_one_error(&mut foreign, "is not a trace of this bundle", "--save-trace");
        }
    }
}
