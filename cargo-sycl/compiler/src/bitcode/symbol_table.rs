//! Reads the symbol table (`irsymtab`) that LLVM appends to bitcode for linkers, without parsing
//! the module. The C API does not expose it.

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Starts the header that bitcode for Apple's systems has.
const WRAPPER_MAGIC: u32 = 0x0b17_c0de;
const STRING_TABLE_BLOCK: u32 = 23;
const SYMBOL_TABLE_BLOCK: u32 = 25;

/// Where the table's header has the offset and the count of its symbols.
const SYMBOLS_FIELD: usize = 28;
/// Where it has the offset and the length of the target triple, among the strings.
const TRIPLE_FIELD: usize = 44;
const SYMBOL_SIZE: usize = 24;
const UNDEFINED: u32 = 1 << 3;
const GLOBAL: u32 = 1 << 10;

/// A symbol that a module defines or refers to.
pub(super) struct Symbol<'a> {
    /// Its name in the IR, without the prefix that an object file may give it.
    pub(super) name: &'a str,
    pub(super) defined: bool,
    /// Whether other modules can refer to it.
    pub(super) exported: bool,
}

/// `None` if this is not bitcode with a symbol table.
pub(super) fn symbols(bitcode: &[u8]) -> Option<impl Iterator<Item = Symbol<'_>>> {
    let (table, strings) = (blob(bitcode, SYMBOL_TABLE_BLOCK)?, blob(bitcode, STRING_TABLE_BLOCK)?);
    let (start, count) =
        (word(table, SYMBOLS_FIELD)? as usize, word(table, SYMBOLS_FIELD + 4)? as usize);
    let symbols = table.get(start..)?.get(..count * SYMBOL_SIZE)?;
    Some(symbols.as_chunks::<SYMBOL_SIZE>().0.iter().filter_map(|symbol| {
        let flags = word(symbol, 20)?;
        let name = strings.get(word(symbol, 8)? as usize..)?.get(..word(symbol, 12)? as usize)?;
        Some(Symbol {
            name: str::from_utf8(name).ok()?,
            defined: flags & UNDEFINED == 0,
            exported: flags & GLOBAL != 0,
        })
    }))
}

/// The module's target triple.
pub(super) fn triple(bitcode: &[u8]) -> Option<&str> {
    let (table, strings) = (blob(bitcode, SYMBOL_TABLE_BLOCK)?, blob(bitcode, STRING_TABLE_BLOCK)?);
    let (start, length) = (word(table, TRIPLE_FIELD)?, word(table, TRIPLE_FIELD + 4)?);
    str::from_utf8(strings.get(start as usize..)?.get(..length as usize)?).ok()
}

/// The bitstream itself. In a wrapper, a version follows the magic number, and then the stream's offset and size.
fn unwrapped(bitcode: &[u8]) -> Option<&[u8]> {
    match word(bitcode, 0)? {
        WRAPPER_MAGIC => {
            bitcode.get(word(bitcode, 8)? as usize..)?.get(..word(bitcode, 12)? as usize)
        }
        _ => Some(bitcode),
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The payload of a top-level block that holds one blob.
fn blob(bitcode: &[u8], block: u32) -> Option<&[u8]> {
    // A block opens with a word that has its id in bits 2 to 9, and a word that is its length in words.
    let mut rest = unwrapped(bitcode)?.strip_prefix(MAGIC)?;
    while word(rest, 0)? >> 2 & 0xff != block {
        rest = rest.get(8 + 4 * word(rest, 4)? as usize..)?;
    }
    // 24 bits define and select the abbreviation. The length follows as a VBR6, and then the
    // payload, aligned to a word.
    let body = rest.get(8..)?;
    let mut groups = u64::from_le_bytes(*body.get(3..)?.first_chunk()?);
    let mut length = 0;
    for index in 0..8usize {
        length |= (groups as usize & 31) << (5 * index);
        if groups & 32 == 0 {
            return body.get((24 + 6 * (index + 1)).div_ceil(32) * 4..)?.get(..length);
        }
        groups >>= 6;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_definitions_from_declarations() {
        let bitcode = crate::testing::parse(
            "@table = constant i32 1
             declare void @elsewhere()
             define internal void @hidden() { ret void }
             define void @shown() { ret void }",
        )
        .bitcode();
        let found: Vec<_> =
            symbols(&bitcode).unwrap().map(|d| (d.name, d.defined, d.exported)).collect();
        assert_eq!(
            found,
            [
                ("elsewhere", false, true),
                ("hidden", true, false),
                ("shown", true, true),
                ("table", true, true)
            ]
        );
        assert_eq!(triple(&bitcode), Some("nvptx64-nvidia-cuda"));
        assert!(symbols(&bitcode[..bitcode.len() / 2]).is_none());
    }

    #[test]
    fn apples_wrapper_and_prefix_are_passed_over() {
        crate::testing::load_llvm();
        let module = crate::llvm::Module::parse(
            &crate::llvm::Context::new(),
            br#"target datalayout = "e-m:o-i64:64-i128:128-n32:64-S128"
                target triple = "arm64-apple-macosx11.0.0"
                define void @shown() { ret void }"#,
        );
        let bitcode = module.unwrap().bitcode();
        assert_eq!(word(&bitcode, 0), Some(WRAPPER_MAGIC));
        assert!(symbols(&bitcode).unwrap().map(|symbol| symbol.name).eq(["shown"]));
        assert_eq!(triple(&bitcode), Some("arm64-apple-macosx11.0.0"));
    }
}
