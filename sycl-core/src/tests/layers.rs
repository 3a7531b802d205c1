//! The runtime's layers import only from those below them.

use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// Lowest first. `runtime.rs` describes them.
const LAYERS: [&str; 10] = [
    "base", "driver", "memory", "device", "graph", "buffer", "kernel", "command", "issue",
    "schedule",
];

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
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The layer that a path from the crate's root lies in.
fn layer(path: &[String]) -> Option<usize> {
    let [runtime, name, ..] = path else { return None };
    LAYERS.iter().position(|layer| runtime == "runtime" && layer == name)
}

#[test]
fn no_layer_imports_from_above_or_from_the_public_api() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    for file in files(root.join("runtime")) {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let module = name.iter().map(|part| part.display().to_string()).filter(|it| it != "mod");
        let mut paths = Paths { module: module.collect(), found: Vec::new() };
        let own = layer(&paths.module).unwrap_or_else(|| panic!("{name:?} is in no layer"));
        paths.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
        for path in paths.found {
            let is_error = path.first().is_some_and(|first| first == "error");
            if !is_error && layer(&path).is_none_or(|other| other > own) {
                upward.push(format!("{} uses crate::{}", name.display(), path.join("::")));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
