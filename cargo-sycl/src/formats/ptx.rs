//! Reading, specialising and describing PTX images.

use sycl_abi::table::{ENTRY_NAME, specialise_ptx};

use super::Specialisation;

pub(super) fn contains_f32(code: &[u8], value: f32) -> bool {
    String::from_utf8_lossy(code).contains(&format!("0f{:08X}", value.to_bits()))
}

pub(super) fn specialise(code: &[u8], launch: &Specialisation<'_>) -> Vec<u8> {
    specialise_ptx(&String::from_utf8_lossy(code), launch.group_size, launch.constants).into()
}

pub(super) fn describe(_: &Specialisation<'_>) -> String {
    "It is PTX for cuModuleLoadDataEx. All its shared memory is dynamic. Before the driver\n\
     saw it, its .target became the GPU's and its .version the driver's latest. From sm_80 on,\n\
     any lines that are marked \"since sm_80\" replaced those marked \"before sm_80\".\n"
        .into()
}

/// Checks that the text has the kernel, up to the brace that closes it.
pub(super) fn check_complete(code: &[u8]) -> Result<(), String> {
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
    fn every_truncation_is_detected() {
        let code =
            b".global .b8 t[1] = {1};\n.entry main_kernel()\n{\nld.v2 {%a, %b}; // {\nret;\n}";
        assert_eq!(check_complete(code), Ok(()));
        for end in 0..code.len() {
            assert!(check_complete(&code[..end]).is_err(), "{end} bytes");
        }
    }
}
