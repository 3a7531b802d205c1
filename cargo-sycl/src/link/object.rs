//! The ELF object that carries a table of images into a program.

use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind, elf};
use sycl_abi::table::SECTION;

use crate::error::{Error, Result};

/// The architecture of the target tuple `platform`, if programs for it can have kernels.
pub(super) fn architecture(platform: &str) -> Result<Architecture> {
    match platform.split_once('-') {
        Some(("x86_64", rest)) if rest.contains("linux") => Ok(Architecture::X86_64),
        Some(("aarch64", rest)) if rest.contains("linux") => Ok(Architecture::Aarch64),
        _ => Err(Error::Platform(platform.into())),
    }
}

/// An object with `table` in a section that survives `--gc-sections` and `strip`.
pub(super) fn with_table(table: &[u8], architecture: Architecture) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    // GNU ld honours the retain flag only under this ABI.
    object.flags =
        FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: elf::FileFlags(0) };
    let section = object.add_section(Vec::new(), SECTION.into(), SectionKind::ReadOnlyData);
    object.section_mut(section).flags = SectionFlags::Elf {
        sh_type: elf::SHT_PROGBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_GNU_RETAIN,
    };
    object.set_section_data(section, table, 1);
    // Without this note, a linker may make the program's stack executable.
    object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    Ok(object.write()?)
}
