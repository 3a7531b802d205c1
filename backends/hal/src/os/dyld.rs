//! Reads the messages of Apple's dynamic linker, which gives no error code.

/// Whether `message` says that the library itself was in none of the places that were tried.
pub(super) fn is_absent(message: &str) -> bool {
    match message.split_once("): ").map(|(_call, cause)| cause) {
        Some(cause) if cause.starts_with("tried: ") => {
            cause.split("' (").skip(1).all(|reason| reason.starts_with("no such file"))
        }
        // Before macOS 12.
        cause => cause == Some("image not found"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_library_that_is_nowhere_is_absent() {
        let nowhere = "tried: '/a/x.dylib' (no such file), \
                       '/usr/lib/x.dylib' (no such file, not in dyld cache)";
        let foreign = "tried: '/b/x.dylib' (no such file), '/a/x.dylib' (mach-o file, but is an \
                       incompatible architecture (have 'x86_64', need 'arm64'))";
        let incomplete = "Library not loaded: @rpath/y.dylib\n  Referenced from: /a/x.dylib\n  \
                          Reason: tried: '/a/y.dylib' (no such file)";
        let answers = [nowhere, "image not found", foreign, incomplete]
            .map(|cause| is_absent(&format!("dlopen(/a/x.dylib, 0x0005): {cause}")));
        assert_eq!(answers, [true, true, false, false]);
    }
}
