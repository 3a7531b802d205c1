//! Runs the Rust code blocks of the README and the manual as documentation tests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    devices: "docs/devices.md",
    checker: "docs/checker.md",
    algorithms: "docs/algorithms.md",
    groups: "docs/groups.md",
    hash_map: "docs/hash-map.md",
    iterators: "docs/iterators.md",
    kernels: "docs/kernels.md",
    math: "docs/math.md",
    porting: "docs/porting.md",
    runtime: "docs/runtime.md",
    tuning: "docs/tuning.md",
    tutorial: "docs/tutorial.md",
    views: "docs/views.md",
}

#[test]
fn every_page_with_rust_is_listed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let page = format!("docs/{}", entry.file_name().display());
        let has_rust = std::fs::read_to_string(entry.path()).is_ok_and(|s| s.contains("```rust"));
        assert!(!has_rust || PAGES.contains(&&*page), "nothing compiles the code in {page}");
    }
}
