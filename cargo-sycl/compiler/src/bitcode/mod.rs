//! The program's bitcode, indexed by symbol so that only the units that kernels reach are parsed.

mod symbol_table;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use sycl_abi::table::VERSION;

use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::symbol;

/// Where an object file holds its own bitcode: in ELF and COFF, and in Mach-O.
const BITCODE_SECTIONS: [&str; 2] = [".llvmbc", "__bitcode"];

/// A file of the build, mapped into memory.
pub(crate) struct Mapped {
    path: PathBuf,
    bytes: Mmap,
}

impl Mapped {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        // SAFETY: cargo holds the build directory's lock, and nothing changes a toolchain in use.
        let bytes = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        Ok(Self { path: path.to_owned(), bytes: bytes.map_err(|error| unreadable(path, error))? })
    }
}

fn unreadable(path: &Path, reason: impl std::fmt::Display) -> Diagnostic {
    let help = Some("run `cargo clean`, then build again".to_owned());
    let message = format!("cannot read the bitcode in {}: {reason}", path.display());
    Diagnostic { help, ..Diagnostic::new(DiagnosticKind::Input, message) }
}

/// Which codegen unit defines each symbol.
#[derive(Default)]
pub(crate) struct Index<'a> {
    units: Vec<&'a [u8]>,
    /// How many of the units are the program's own. The standard library's follow.
    own_units: usize,
    definitions: HashMap<&'a str, usize>,
    entries: Vec<&'a str>,
    launching_units: Vec<usize>,
    support: HashMap<String, &'a str>,
    /// The ABI version of each copy of the library in the program.
    contracts: Vec<u32>,
    /// LLVM's triple for the program.
    triple: &'a str,
}

impl<'a> Index<'a> {
    /// Adds a file that is the bitcode of one codegen unit.
    pub(crate) fn add_unit(&mut self, file: &'a Mapped) -> Result<()> {
        self.own_units += 1;
        self.triple = symbol_table::triple(&file.bytes).unwrap_or(self.triple);
        self.add(&file.bytes, |_| true)
            .ok_or_else(|| unreadable(&file.path, "it has no symbol table"))
    }

    /// Adds the bitcode inside one of the standard library's rlibs, after all other units.
    pub(crate) fn add_library(&mut self, file: &'a Mapped) -> Result<()> {
        let damaged = |error| unreadable(&file.path, error);
        for member in ArchiveFile::parse(&*file.bytes).map_err(damaged)?.members() {
            let bytes = member.and_then(|member| member.data(&*file.bytes)).map_err(damaged)?;
            let object = object::File::parse(bytes).ok();
            let bitcode = object.and_then(|object| {
                BITCODE_SECTIONS.iter().find_map(|name| object.section_by_name(name))?.data().ok()
            });
            // Its unmangled functions are the host's assembly. A unit without a symbol table is
            // skipped.
            bitcode.and_then(|bitcode| self.add(bitcode, symbol::is_mangled));
        }
        Ok(())
    }

    fn add(&mut self, bitcode: &'a [u8], wanted: impl Fn(&str) -> bool) -> Option<()> {
        let unit = self.units.len();
        self.units.push(bitcode);
        for symbol in symbol_table::symbols(bitcode)?.filter(|symbol| wanted(symbol.name)) {
            let name = symbol.name;
            if self.launching_units.last() != Some(&unit)
                && symbol::entry_of_group_size_marker(name).is_some()
            {
                self.launching_units.push(unit);
            }
            if !symbol.defined {
                continue;
            }
            self.contracts.extend(symbol::contract_version(name));
            let path = |marker: &str| name.contains(marker).then(|| symbol::demangle(name));
            let entry =
                path("8sycl_abi5entry5entry").is_some_and(|path| path.starts_with(symbol::ENTRY));
            if (entry || symbol.exported) && !self.definitions.contains_key(name) {
                self.definitions.insert(name, unit);
                self.entries.extend(entry.then_some(name));
                let support = path("15sycl_device_lib7support").unwrap_or_default();
                if let Some(path) = support.strip_prefix("sycl_device_lib::support::") {
                    self.support.insert(path.to_owned(), name);
                }
            }
        }
        Some(())
    }

    /// Fails if the program uses a library with another ABI version than this compiler's.
    pub(crate) fn check_contract(&self) -> Result<()> {
        let Some(&theirs) = self.contracts.iter().find(|&&theirs| theirs != VERSION) else {
            return Ok(());
        };
        let (age, help) = match theirs < VERSION {
            true => (
                "old",
                "upgrade sycl-core, in your dependencies too: `cargo tree --invert sycl-abi` shows who uses it",
            ),
            false => (
                "new",
                "upgrade cargo-sycl: `cargo install` it from where this sycl-core comes from",
            ),
        };
        let message = format!(
            "this program's sycl-core is too {age} for cargo-sycl {}: its kernels are of version {theirs}, not {VERSION}",
            env!("CARGO_PKG_VERSION")
        );
        Err(Diagnostic {
            help: Some(help.into()),
            ..Diagnostic::new(DiagnosticKind::Input, message)
        })
    }

    pub(crate) fn is_for_aarch64(&self) -> bool {
        self.triple.starts_with("aarch64") || self.triple.starts_with("arm64")
    }

    /// The symbols of the kernels' entries.
    pub(crate) fn entries(&self) -> &[&'a str] {
        &self.entries
    }

    /// The units that may launch a kernel with a work-group size that the user chose.
    pub(crate) fn launching_units(&self) -> &[usize] {
        &self.launching_units
    }

    /// The symbol of `sycl_device_lib::support::<name>`.
    pub(crate) fn support(&self, name: &str) -> Option<&'a str> {
        self.support.get(name).copied()
    }

    /// The number of the unit that defines `symbol`.
    pub(crate) fn unit_of(&self, symbol: &str) -> Option<usize> {
        self.definitions.get(symbol).copied()
    }

    /// Whether `symbol` comes compiled and optimised with the standard library.
    pub(crate) fn is_precompiled(&self, symbol: &str) -> bool {
        self.unit_of(symbol).is_some_and(|unit| unit >= self.own_units)
    }

    pub(crate) fn bitcode(&self, unit: usize) -> &'a [u8] {
        self.units[unit]
    }
}
