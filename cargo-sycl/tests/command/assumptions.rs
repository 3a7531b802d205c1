//! What `cargo sycl` assumes of `core`, `std`, rustc and cargo, none of which promise it. A failure here
//! names what a new release of Rust has changed. `docs/internals/toolchains.md` lists them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use object::{Object, ObjectSection};
use sycl_abi::table::{Kernel, SECTIONS, Table};

use crate::project::Project;
use crate::run::{self, Run, assert_has};

/// A build of `fixtures/assumed.rs`.
struct Build {
    kernels: Vec<Kernel>,
    /// What its kernels did on the host.
    on_host: String,
}

/// In debug and in release.
static BUILDS: LazyLock<[Build; 2]> = LazyLock::new(|| {
    let project = Project::bare("assumed");
    project.write("src/main.rs", include_str!("../fixtures/assumed.rs"));
    [("run", "debug"), ("run --release", "release")].map(|(line, profile)| {
        let on_host = project.sycl(&format!("{line} --targets nvptx")).succeeds().stdout;
        let binary = fs::read(project.binary(profile)).unwrap();
        let file = object::File::parse(&*binary).unwrap();
        let section = SECTIONS.iter().find_map(|name| file.section_by_name(name));
        let table = Table::parse(section.unwrap().data().unwrap()).unwrap();
        Build { kernels: table.kernels().map(Result::unwrap).collect(), on_host }
    })
});

impl Build {
    /// Finding it by this name needs symbols that spell out paths and generic arguments.
    #[track_caller]
    fn kernel(&self, name: &str) -> &Kernel {
        let path = format!("assumed::{name}::{{closure#0}}");
        let names: Vec<_> = self.kernels.iter().map(|kernel| &kernel.name).collect();
        let found = self.kernels.iter().find(|kernel| kernel.name == path);
        found.unwrap_or_else(|| panic!("{path} is not among {names:?}"))
    }

    fn ptx(&self, name: &str) -> &str {
        str::from_utf8(&self.kernel(name).variants.last().unwrap().images[0].code).unwrap()
    }
}

/// Asserts that each kernel can panic as it did on the host, given the values in its message.
#[track_caller]
fn assert_panic_as_on_host(cases: &[(&str, &[u64])]) {
    for (build, &(name, values)) in BUILDS.iter().flat_map(|b| cases.iter().map(move |c| (b, c))) {
        let sites = build.kernel(name).sites.iter();
        let captured: Vec<_> = sites
            .map(|it| format!("{name} {} {:?}", it.location.as_ref().unwrap(), it.message(values)))
            .collect();
        let expected = build.on_host.lines().find(|line| line.starts_with(&format!("{name} ")));
        assert!(
            captured.iter().any(|it| Some(&**it) == expected),
            "{expected:?} is not in {captured:#?}"
        );
    }
}

#[test]
fn panics_enter_core_by_known_functions_with_a_known_location() {
    assert_panic_as_on_host(&[
        ("plain", &[]),
        ("index", &[3, 7]),
        ("slice", &[7, 3]),
        ("division", &[]),
        ("unwrap", &[]),
        ("expect", &[]),
        ("assertion", &[]),
    ]);
}

#[test]
fn format_templates_arguments_and_vtables_are_encoded_as_known() {
    assert_panic_as_on_host(&[
        ("positions", &[8, 7, 8]),
        ("flags", &[7, 7, 7, 7]),
        ("long_literal", &[7]),
        ("nested", &[7]),
        ("equality", &[7, 1]),
    ]);
}

#[test]
fn an_unknown_panic_function_is_a_panic_with_a_line() {
    let source = include_str!("../fixtures/assumed.rs");
    for (build, name) in BUILDS.iter().flat_map(|it| [(it, "unknown"), (it, "payload")]) {
        let line = source.lines().position(|line| line.contains(&format!(" {name}: |"))).unwrap();
        let [site] = &build.kernel(name).sites[..] else {
            panic!("{:?}", build.kernel(name).sites)
        };
        assert_has(&site.location.as_ref().unwrap().to_string(), &format!("main.rs:{}:", line + 1));
    }
}

#[test]
fn every_check_of_unsafe_code_in_a_debug_build_is_known() {
    assert_eq!(BUILDS[0].kernel("unchecked").sites, []);
}

#[test]
fn the_standard_library_has_bitcode_under_v0_names() {
    // The function is not generic and not inlined, so it comes from `libcore`.
    BUILDS.iter().for_each(|build| assert_has(build.ptx("precompiled"), "3330001"));
}

#[test]
fn midpoint_and_max_are_written_in_known_ways() {
    for build in &*BUILDS {
        assert!(!build.ptx("midpoint").contains("f64"), "{}", build.ptx("midpoint"));
        assert_has(build.ptx("at_least_one"), "max.f32");
    }
}

#[test]
fn features_are_detected_by_known_functions() {
    for ptx in BUILDS.iter().map(|build| build.ptx("detection")) {
        assert!(ptx.contains("4440001") && !ptx.contains("4440002"), "{ptx}");
    }
}

#[test]
#[cfg_attr(target_env = "msvc", ignore = "an executable has no symbols")]
fn printing_allocation_and_the_panic_handler_have_known_names() {
    let project = Project::bare("named");
    project.edit("src/main.rs", "fn main() {", "fn main() { eprintln!(\"{}\", vec![1][0]);");
    project.sycl("build").succeeds();
    let symbols = run::command("nm").arg(project.binary("debug")).succeeds().stdout;
    for end in [
        "3std2io5stdio6__print",
        "3std2io5stdio7__eprint",
        "7___rustc12___rust_alloc",
        "7___rustc17rust_begin_unwind",
    ] {
        assert!(symbols.lines().any(|line| line.ends_with(end)), "no symbol ends in {end}");
    }
}

/// The names of the files and folders under `folder`, without their hashes, but for those in `skipped`.
fn names_under(folder: &Path, skipped: &[&str]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if !skipped.contains(&name) {
            let is_hash = |part: &&str| part.len() == 16 && u64::from_str_radix(part, 16).is_ok();
            names.insert(name.split(['-', '.']).filter(|part| !is_hash(part)).collect());
            names.extend(path.is_dir().then(|| names_under(&path, skipped)).into_iter().flatten());
        }
    }
    names
}

#[test]
fn every_temporary_of_rustc_is_known_and_deleted() {
    let project = Project::bare("tidy");
    for (line, profile) in [("build", "debug"), ("build --release", "release")] {
        project.cargo(line).succeeds();
        project.sycl(line).succeeds();
        let [plain, ours] = [project.target.clone(), project.target.join("sycl")].map(|folder| {
            names_under(&folder.join(profile), &["incremental", "sycl-bitcode", ".sycl-lock"])
        });
        assert_eq!(ours.difference(&plain).collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn a_codegen_unit_keeps_its_name_and_lies_beside_the_rlib_that_cargo_reports() {
    let project = Project::bare("units");
    let units = || names_under(&project.bitcode_of("maths").join("units"), &[]);
    let before = units();
    assert!(!before.is_empty());
    project.edit("maths/src/lib.rs", "1110001", "1110003");
    assert_eq!(units(), before);
    project.assert_images_have(1110003);
}
