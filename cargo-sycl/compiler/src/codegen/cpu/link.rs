//! A minimal static linker, which turns LLVM's object file into an image: the header, then the code and constants, with
//! all relocations applied.

use std::collections::HashMap;
use std::mem::offset_of;

use object::{
    File, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind, elf,
};
use sycl_abi::table::ENTRY_NAME;
use sycl_abi::table::cpu::{Header, IMPORTS};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::Result;

/// The relocations that refer to a GOT entry, a word that holds their symbol's address.
const GOT_RELOCATIONS: [elf::RelocationType; 3] =
    [elf::R_X86_64_GOTPCREL, elf::R_X86_64_GOTPCRELX, elf::R_X86_64_REX_GOTPCRELX];

pub(super) fn run(object: &[u8], mut header: Header) -> Result<Vec<u8>> {
    let unreadable = |error: object::Error| internal_error(format!("cannot be read: {error}"));
    let file = File::parse(object).map_err(unreadable)?;
    let (mut image, mut starts) = (vec![0; size_of::<Header>()], HashMap::new());
    for section in file.sections() {
        use SectionKind::{ReadOnlyData, ReadOnlyString, Text};
        if matches!(section.kind(), Text | ReadOnlyData | ReadOnlyString) {
            image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
            starts.insert(section.index(), image.len());
            image.extend(section.data().map_err(unreadable)?);
        }
    }
    let offset_of = |symbol: &object::Symbol<'_, '_>| {
        Some(starts.get(&symbol.section_index()?)? + symbol.address() as usize)
    };
    let mut stubs = HashMap::new();
    for section in file.sections() {
        let Some(&start) = starts.get(&section.index()) else { continue };
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err(internal_error(format!("has the relocation {relocation:?}")));
            };
            let symbol = file.symbol_by_index(symbol).map_err(unreadable)?;
            let name = symbol.name().map_err(unreadable)?;
            let target = match (offset_of(&symbol), IMPORTS.iter().position(|&it| it == name)) {
                (Some(target), _) if !GOT_RELOCATIONS.contains(&r_type) => target,
                (_, Some(import)) if r_type == elf::R_X86_64_PLT32 => {
                    *stubs.entry(import).or_insert_with(|| add_stub(&mut image, import))
                }
                (_, Some(import)) if GOT_RELOCATIONS.contains(&r_type) => got_entry(import),
                _ => return Err(internal_error(format!("refers to `{name}`"))),
            };
            let (at, target) = (start + offset as usize, target as i64 + relocation.addend());
            let word = image[at..].first_chunk_mut().expect("a relocation lies in its section");
            let resolved = resolve(r_type, u32::from_le_bytes(*word), at as i64, target);
            let resolved =
                resolved.ok_or_else(|| internal_error(format!("has the relocation {r_type:?}")))?;
            *word = resolved.to_le_bytes();
        }
    }
    let entry = file.symbol_by_name(ENTRY_NAME).and_then(|entry| offset_of(&entry));
    header.entry = entry.ok_or_else(|| internal_error("has no entry".into()))? as u64;
    header.write(&mut image);
    Ok(image)
}

fn internal_error(what: String) -> Diagnostic {
    Diagnostic::internal(format!("the kernel's machine code {what}"))
}

/// The offset of an import's GOT entry, which the loader fills in.
fn got_entry(import: usize) -> usize {
    offset_of!(Header, imports) + 8 * import
}

/// Appends an x86 PLT stub that jumps to an import. Returns its offset.
fn add_stub(image: &mut Vec<u8>, import: usize) -> usize {
    const JUMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];
    let (start, slot) = (image.len(), got_entry(import));
    image.extend(JUMP_THROUGH_MEMORY);
    image.extend((slot as i32 - (image.len() + 4) as i32).to_le_bytes());
    start
}

/// Applies a relocation against `target` to the `word` at offset `at`. An image is page-aligned.
fn resolve(kind: elf::RelocationType, word: u32, at: i64, target: i64) -> Option<u32> {
    let within_page = |shift: u32| word | (target as u32 & 0xfff) >> shift << 10;
    Some(match kind {
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 | elf::R_AARCH64_PREL32 => (target - at) as u32,
        _ if GOT_RELOCATIONS.contains(&kind) => (target - at) as u32,
        elf::R_AARCH64_ADR_PREL_PG_HI21 => {
            let pages = ((target >> 12) - (at >> 12)) as u32;
            word | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => within_page(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => within_page(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => within_page(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => within_page(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => within_page(4),
        _ => return None,
    })
}
