//! Reads the image table of an executable or a library, and selects kernels in it.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection};
use sycl_abi::table::{ImageFormat, Kernel, SECTIONS, Table};

use crate::error::{Error, IoContext, Result};
use crate::link::build_record::TableId;
use crate::shell;

pub(crate) struct Binary {
    pub(super) table: TableId,
    pub(super) formats: Vec<ImageFormat>,
    /// In the order of the source.
    pub(super) kernels: Vec<Kernel>,
}

impl Binary {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).while_trying("read", path)?;
        let file = object::File::parse(&*bytes).map_err(|_| Error::NotBinary(path.into()))?;
        let section = SECTIONS.iter().find_map(|name| file.section_by_name(name));
        let section = section.and_then(|section| section.data().ok()).unwrap_or_default();
        let table = Table::parse(section)?;
        if table.formats().is_empty() {
            return Err(Error::NoTable(path.into()));
        }
        let mut kernels = table.kernels().collect::<Result<Vec<_>, _>>()?;
        kernels.sort_by_cached_key(|kernel| {
            (kernel.location.clone().map(|at| (at.file, at.line, at.column)), kernel.name.clone())
        });
        Ok(Self { table: TableId::of(section), formats: table.formats().into(), kernels })
    }

    /// The numbered kernels that `wanted` names, by number or by part of a name, or else all.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<Vec<(usize, &Kernel)>> {
        let mut chosen: Vec<_> = self.kernels.iter().enumerate().collect();
        if let Some(wanted) = wanted {
            let number = wanted.parse::<usize>().ok();
            chosen.retain(|(index, it)| number.map_or(it.name.contains(wanted), |n| n == *index));
            if chosen.is_empty() {
                return Err(Error::NoSuchImage(format!("no kernel matches `{wanted}`")));
            }
        }
        Ok(chosen)
    }

    /// The only kernel that `wanted` names, which `purpose` needs.
    pub(crate) fn one_kernel(&self, wanted: Option<&str>, purpose: &str) -> Result<&Kernel> {
        match self.choose(wanted)?[..] {
            [(_, kernel)] => Ok(kernel),
            ref chosen => Err(Error::NoSuchImage(format!(
                "{purpose} needs one kernel, not {}: use `--kernel`",
                shell::kernels(chosen.len())
            ))),
        }
    }
}
