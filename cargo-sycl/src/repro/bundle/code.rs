//! Whether a bundle's image is whole. This is for one without a checksum, and is no validator.

use std::collections::HashSet;

use sycl_abi::table::ENTRY_NAME;

/// Checks that the module parses, has an entry point, and defines each id that it uses.
pub(super) fn check_spirv(code: &[u8]) -> Result<(), String> {
    check_lengths(code).ok_or("it ends within an instruction")?;
    let module = rspirv::dr::load_bytes(code).map_err(|_| "it is not a whole SPIR-V module")?;
    if module.entry_points.is_empty() {
        return Err("it has no entry point".into());
    }
    let defined: HashSet<_> = module.all_inst_iter().filter_map(|it| it.result_id).collect();
    let mut used = module.all_inst_iter().flat_map(|instruction| {
        let operands = instruction.operands.iter().filter_map(|operand| operand.id_ref_any());
        operands.chain(instruction.result_type)
    });
    used.find(|id| !defined.contains(id)).map_or(Ok(()), |id| Err(format!("%{id} is not defined")))
}

/// The parser panics on an instruction that runs past the end.
fn check_lengths(code: &[u8]) -> Option<()> {
    const HEADER_BYTES: usize = 20;
    let mut rest = code.get(HEADER_BYTES..)?;
    while !rest.is_empty() {
        let words = u32::from_le_bytes(*rest.first_chunk()?) >> 16;
        rest = rest.get(4 * words.max(1) as usize..)?;
    }
    Some(())
}

/// Checks that the text has the kernel, up to the brace that closes it.
pub(super) fn check_ptx(code: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(code).ok().filter(|text| !text.contains('\0'));
    let kernel = text.ok_or("it is not text")?.split_once(&format!(".entry {ENTRY_NAME}"));
    let (_, body) = kernel.ok_or("it has no entry point")?;
    let lines = || body.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let [opened, closed] = ['{', '}'].map(|it| lines().flat_map(|line| line.matches(it)).count());
    if opened == 0 || opened != closed {
        return Err("its kernel has no end".into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_beginning_of_a_module_passes_for_all_of_it() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bundle-1/kernel.spv");
        let code = std::fs::read(file).unwrap();
        assert_eq!(check_spirv(&code), Ok(()));
        for end in (0..code.len()).step_by(2) {
            assert!(check_spirv(&code[..end]).is_err(), "{end} bytes");
        }
    }

    #[test]
    fn no_beginning_of_ptx_passes_for_all_of_it() {
        let code =
            b".global .b8 t[1] = {1};\n.entry main_kernel()\n{\nld.v2 {%a, %b}; // {\nret;\n}";
        assert_eq!(check_ptx(code), Ok(()));
        for end in 0..code.len() {
            assert!(check_ptx(&code[..end]).is_err(), "{end} bytes");
        }
    }
}
