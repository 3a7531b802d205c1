//! The platforms whose programs can have kernels.

use object::Architecture;

use crate::error::{Error, Result};

/// What the link step must know of a target tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Platform {
    pub(super) architecture: Architecture,
    pub(crate) system: System,
}

/// An operating system, with its conventions for linking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Linux,
    /// Windows, with a linker that takes Microsoft's options.
    Msvc,
    /// Windows, with a linker that takes GNU's options.
    MinGw,
    MacOs,
}

impl Platform {
    pub(crate) fn of(tuple: &str) -> Result<Self> {
        let unsupported = || Error::Platform(tuple.into());
        let (architecture, rest) = match tuple.split_once('-') {
            Some(("x86_64", rest)) => (Architecture::X86_64, rest),
            Some(("aarch64", rest)) => (Architecture::Aarch64, rest),
            _ => return Err(unsupported()),
        };
        let system = match rest {
            // The host device cannot switch stacks there.
            _ if rest.contains("windows") && architecture != Architecture::X86_64 => {
                return Err(unsupported());
            }
            "pc-windows-msvc" => System::Msvc,
            "pc-windows-gnu" | "pc-windows-gnullvm" => System::MinGw,
            "apple-darwin" => System::MacOs,
            _ if rest.contains("linux") => System::Linux,
            _ => return Err(unsupported()),
        };
        Ok(Self { architecture, system })
    }
}
