//! Tests that the folders of the runtime and of the compiler import only from those below them.
//! Unit tests may import from any.

use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// Collects the paths into this crate that one file names, each from the crate's root.
struct Paths {
    module: Vec<String>,
    found: Vec<Vec<String>>,
}

impl Paths {
    fn add(&mut self, path: Vec<String>) {
        let mut absolute = self.module.clone();
        for segment in path {
            match &*segment {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment),
            }
        }
        self.found.push(absolute);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: &syn::Ident| [prefix, &[last.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(rename) => self.add(with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(prefix, it)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if item.ident != "tests" {
            self.module.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.module.pop();
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The imports that lead up or out of `layers`, from the files in them. Those are modules of the crate in `folder`,
/// lowest first.
fn upward_imports(folder: &str, layers: &[&str]) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join("src");
    let layer_of = |path: &[String]| {
        let path = path.join("::") + "::";
        layers.iter().position(|layer| path.starts_with(&format!("{layer}::")))
    };
    let (mut upward, mut is_found) = (Vec::new(), vec![false; layers.len()]);
    for file in
        files(root.clone()).into_iter().filter(|file| file.extension() == Some("rs".as_ref()))
    {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<_> =
            name.iter().map(|part| part.display().to_string()).filter(|it| it != "mod").collect();
        let is_test = module.iter().any(|part| part == "tests" || part == "testing");
        let Some(own) = layer_of(&module).filter(|_| !is_test) else { continue };
        is_found[own] = true;
        let mut paths = Paths { module, found: Vec::new() };
        paths.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
        paths.found.retain(|path| layer_of(path).is_none_or(|other| other > own));
        upward.extend(
            paths.found.iter().map(|path| format!("{} uses {}", name.display(), path.join("::"))),
        );
    }
    assert!(!is_found.contains(&false), "a layer has no file: {layers:?}, {is_found:?}");
    upward
}

#[test]
fn the_runtime_imports_neither_from_above_nor_from_the_public_api() {
    let layers = [
        "base", "driver", "memory", "device", "graph", "buffer", "kernel", "command", "issue",
        "schedule",
    ]
    .map(|layer| format!("runtime::{layer}"));
    let layers: Vec<_> =
        ["error", "os"].into_iter().chain(layers.iter().map(String::as_str)).collect();
    assert_eq!(upward_imports("sycl-core", &layers), [""; 0]);
}

#[test]
fn the_compiler_imports_one_way() {
    let layers = [
        "os",
        "llvm",
        "symbol",
        "diagnostic",
        "job",
        "stages",
        "cache",
        "bitcode",
        "ir",
        "analysis",
        "transform",
        "passes::import",
        "passes::check",
        "passes::kernel",
        "passes::optimise",
        "passes::lower",
        "passes::legalise",
        "passes::workarounds",
        "codegen",
        "pipeline",
    ];
    assert_eq!(upward_imports("cargo-sycl/compiler", &layers), [""; 0]);
}
