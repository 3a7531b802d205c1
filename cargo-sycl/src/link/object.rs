//! The object file that carries a table of images into a program.

use object::write::{MachOBuildVersion, Object, SectionId, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf, macho,
};
use sycl_abi::table::{MACH_O_SECTION, PE_SECTION, SECTION};

use super::platform::{Platform, System};
use crate::error::Result;

/// The table's symbol in COFF and Mach-O. No code refers to it.
const SYMBOL: &str = "sycl_image_table";

/// An object with `table` in a section that survives `strip` and, given the [`options`], the linker's removal of
/// unused sections.
pub(super) fn with_table(table: &[u8], platform: Platform) -> Result<Vec<u8>> {
    let (mut object, section) = match platform.system {
        System::Linux => elf(platform.architecture),
        System::Msvc | System::MinGw => coff(platform.architecture),
        System::MacOs => mach_o(platform.architecture),
    };
    object.set_section_data(section, table, 1);
    if platform.system != System::Linux {
        object.add_symbol(Symbol {
            name: SYMBOL.into(),
            value: 0,
            size: table.len() as u64,
            kind: SymbolKind::Data,
            scope: SymbolScope::Linkage,
            weak: false,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        });
    }
    Ok(object.write()?)
}

/// What the linker must be told beside the object's path.
pub(super) fn options(platform: Platform) -> &'static [&'static str] {
    match platform.system {
        // COFF has no flag that keeps a section. Microsoft's linker and LLD remove only COMDATs, but GNU ld any.
        System::MinGw => &["-u", SYMBOL],
        System::Linux | System::Msvc | System::MacOs => &[],
    }
}

fn elf<'a>(architecture: Architecture) -> (Object<'a>, SectionId) {
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    // GNU ld honours the retain flag only under this ABI.
    object.flags =
        FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: elf::FileFlags(0) };
    let section = object.add_section(Vec::new(), SECTION.into(), SectionKind::ReadOnlyData);
    object.section_mut(section).flags = SectionFlags::Elf {
        sh_type: elf::SHT_PROGBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_GNU_RETAIN,
    };
    // Without this note, a linker may make the program's stack executable.
    object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    (object, section)
}

fn coff<'a>(architecture: Architecture) -> (Object<'a>, SectionId) {
    let mut object = Object::new(BinaryFormat::Coff, architecture, Endianness::Little);
    // The linker puts this between the runtime's parts `$a` and `$z`.
    let name = format!("{PE_SECTION}$m");
    let section = object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
    (object, section)
}

fn mach_o<'a>(architecture: Architecture) -> (Object<'a>, SectionId) {
    let mut object = Object::new(BinaryFormat::MachO, architecture, Endianness::Little);
    // Apple's linker warns of an object that names no system, or a newer one than the program's. These are Rust's oldest.
    let (major, minor) = if architecture == Architecture::Aarch64 { (11, 0) } else { (10, 12) };
    let mut version = MachOBuildVersion::default();
    version.platform = macho::PLATFORM_MACOS;
    version.minos = macho::Version::new(major, minor, 0);
    object.set_macho_build_version(version);
    let section =
        object.add_section("__TEXT".into(), MACH_O_SECTION.into(), SectionKind::ReadOnlyData);
    object.section_mut(section).flags =
        SectionFlags::MachO { flags: macho::S_ATTR_NO_DEAD_STRIP, reserved2: 0 };
    (object, section)
}

#[cfg(test)]
mod tests {
    use object::{Object as _, ObjectSection};

    use super::*;

    #[test]
    fn each_platform_gets_an_object_of_its_own_format() {
        for (tuple, format, section) in [
            ("aarch64-unknown-linux-gnu", BinaryFormat::Elf, "sycl_images"),
            ("x86_64-pc-windows-msvc", BinaryFormat::Coff, ".syclimg$m"),
            ("x86_64-pc-windows-gnu", BinaryFormat::Coff, ".syclimg$m"),
            ("aarch64-apple-darwin", BinaryFormat::MachO, "__sycl_images"),
        ] {
            let platform = Platform::of(tuple).unwrap();
            let bytes = with_table(b"table", platform).unwrap();
            let file = object::File::parse(&*bytes).unwrap();
            assert_eq!((file.format(), file.architecture()), (format, platform.architecture));
            assert_eq!(file.section_by_name(section).unwrap().data().unwrap(), b"table");
        }
    }

    #[test]
    fn other_platforms_are_refused() {
        for tuple in [
            "i686-pc-windows-msvc",
            "aarch64-pc-windows-msvc",
            "aarch64-pc-windows-gnullvm",
            "aarch64-apple-ios",
            "wasm32-wasip2",
            "custom",
        ] {
            assert!(Platform::of(tuple).is_err(), "{tuple}");
        }
    }
}
