//! Reads the few keys of cargo's configuration that `cargo sycl` overrides or obeys.
//!
//! Stable cargo cannot be asked for them. A file that does not parse is left for cargo to report.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

use crate::error::{IoContext, Result};

/// How deep `include`s are followed, which also ends a cycle.
const INCLUDE_DEPTH: u32 = 8;

/// One file or `--config` option.
#[derive(Debug)]
struct Layer {
    table: Table,
    /// What its relative paths start from.
    base: PathBuf,
}

/// Each list has its strongest layer first.
#[derive(Debug)]
pub(crate) struct Config {
    current: PathBuf,
    options: Vec<Layer>,
    files: Vec<Layer>,
}

impl Config {
    /// The configuration in the current folder, under these `--config` options.
    pub(crate) fn load(settings: &[OsString]) -> Result<Self> {
        let current = env::current_dir().while_trying("read", "the current folder")?;
        let mut options = Vec::new();
        for setting in settings.iter().rev() {
            match setting.to_str().map(str::parse) {
                Some(Ok(table)) => options.push(Layer { table, base: current.clone() }),
                _ => read_file(&current.join(setting), INCLUDE_DEPTH, &mut options),
            }
        }
        let home = env::var_os("CARGO_HOME").map(|home| current.join(home));
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let mut files = Vec::new();
        for folder in current.ancestors().map(|folder| folder.join(".cargo")).chain(home) {
            let mut names = ["config", "config.toml"].into_iter().map(|name| folder.join(name));
            if let Some(file) = names.find(|file| file.is_file()) {
                read_file(&file, INCLUDE_DEPTH, &mut files);
            }
        }
        Ok(Self { current, options, files })
    }

    /// The string or boolean at `key`, which has the form `table.name`.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.find(key).map(|(text, _)| text)
    }

    /// The program that `variable` names, or else `key`. An empty name means none.
    pub(crate) fn program(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let from_variable = env::var(variable).ok().map(|name| (name, self.current.as_path()));
        let (name, base) = from_variable.or_else(|| self.find(key))?;
        let is_path = name.contains(path::is_separator);
        let program = if is_path { base.join(&name) } else { PathBuf::from(&name) };
        (!name.is_empty()).then_some(program)
    }

    /// The compiler that cargo will run.
    pub(crate) fn rustc(&self) -> PathBuf {
        self.program("RUSTC", "build.rustc").unwrap_or_else(|| "rustc".into())
    }

    fn find(&self, key: &str) -> Option<(String, &Path)> {
        let variable = format!("CARGO_{}", key.to_uppercase().replace(['.', '-'], "_"));
        find_in(&self.options, key)
            .or_else(|| Some((env::var(variable).ok()?, &self.current)))
            .or_else(|| find_in(&self.files, key))
    }
}

fn find_in<'a>(layers: &'a [Layer], key: &str) -> Option<(String, &'a Path)> {
    let (table, name) = key.split_once('.')?;
    layers.iter().find_map(|layer| match layer.table.get(table)?.get(name)? {
        Value::String(text) => Some((text.clone(), layer.base.as_path())),
        Value::Boolean(flag) => Some((flag.to_string(), layer.base.as_path())),
        _ => None,
    })
}

fn read_file(file: &Path, depth: u32, layers: &mut Vec<Layer>) {
    let table = fs::read_to_string(file).ok().and_then(|text| text.parse::<Table>().ok());
    let (Some(table), Some(folder), 1..) = (table, file.parent(), depth) else { return };
    let includes = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
    layers.push(Layer { table, base: folder.parent().unwrap_or(folder).into() });
    for include in includes.iter().rev() {
        if let Some(path) = include.get("path").unwrap_or(include).as_str() {
            read_file(&folder.join(path), depth - 1, layers);
        }
    }
}
