//! A bundle's manifest, `bundle.json`, which `docs/troubleshooting.md` specifies.
//!
//! Users keep bundles, so every later release must open these. The types here are therefore separate
//! from the ABI's: a new optional field keeps the version, and any other change needs a new version
//! beside this one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sycl_abi::table::ImageFormat;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, IoContext, Result};
use crate::formats::{self, Replay};

const MANIFEST: &str = "bundle.json";
pub(super) const VERSION: u64 = 1;

/// What the manifest holds.
#[derive(Serialize, Deserialize)]
struct Manifest<B> {
    #[serde(flatten)]
    bundle: B,
    /// Release 0.1.0 wrote none.
    image_checksum: Option<Checksum>,
}

/// The XXH3 hash of a file.
#[derive(PartialEq, Serialize, Deserialize)]
struct Checksum(#[serde(with = "hexadecimal")] u64);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Bundle {
    pub(super) version: u64,
    pub(super) written_by: String,
    pub(super) kernel: Kernel,
    pub(super) device: Device,
    pub(super) image: Image,
    /// `None` if the driver did not compile the image.
    pub(super) launch: Option<Launch>,
    /// What went wrong, if the driver failed or crashed.
    pub(super) failure: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Kernel {
    pub(super) name: String,
    pub(super) location: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Device {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) driver: String,
}

/// Extents are in the driver's order: the first varies fastest.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Image {
    pub(super) target: String,
    pub(super) file: String,
    pub(super) needs: Vec<String>,
    pub(super) group_size: [u32; 3],
    pub(super) local_bytes: u32,
    pub(super) constants: Vec<u32>,
    pub(super) parameter_count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) groups: [u32; 3],
    pub(super) parameters: Vec<Parameter>,
    pub(super) buffers: Vec<Buffer>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Parameter {
    Number(#[serde(with = "hexadecimal")] u64),
    Address(Address),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Address {
    pub(super) buffer: usize,
    pub(super) offset: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Buffer {
    pub(super) bytes: u64,
    pub(super) mapped: bool,
    /// The file of its first contents, unless they are zeros.
    pub(super) before: Option<String>,
    /// The file of its last contents, if the launch changed them.
    pub(super) after: Option<String>,
    pub(super) addresses: Vec<Relocation>,
}

/// A device address that must be stored in a buffer, `at` a byte offset.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Relocation {
    pub(super) at: u64,
    #[serde(flatten)]
    pub(super) address: Address,
}

/// Many readers of JSON round a number of 64 bits.
mod hexadecimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(number: &u64, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&format!("{number:#x}"))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
        let text = String::deserialize(from)?;
        let number = text.strip_prefix("0x").and_then(|text| u64::from_str_radix(text, 16).ok());
        number.ok_or_else(|| D::Error::custom(format!("{text:?} is not a number such as \"0x2a\"")))
    }
}

/// The folder that is a bundle.
pub(super) struct Folder<'a>(pub(super) &'a Path);

impl Folder<'_> {
    /// Writes the manifest. The image must have been written already.
    pub(super) fn save(&self, bundle: &Bundle) -> Result<()> {
        let image_checksum = Some(Checksum(xxh3_64(&self.read(&bundle.image.file)?)));
        let manifest = Manifest { bundle, image_checksum };
        self.write(MANIFEST, serde_json::to_string_pretty(&manifest)? + "\n")
    }

    /// The manifest, whose indices and offsets are all in range, and whose image is intact.
    pub(super) fn open(&self) -> Result<Bundle> {
        #[derive(Deserialize)]
        struct AnyVersion {
            version: u64,
        }

        let text = self.read(MANIFEST)?;
        let damaged = |error: serde_json::Error| self.damaged(format!("in {MANIFEST}, {error}"));
        let Manifest::<Bundle> { bundle, image_checksum } = match serde_json::from_slice(&text)
            .map_err(damaged)?
        {
            AnyVersion { version: VERSION } => serde_json::from_slice(&text).map_err(damaged)?,
            AnyVersion { version } => return Err(Error::BundleVersion(self.0.into(), version)),
        };
        if let Some(fault) = bundle.inconsistency() {
            return Err(self.damaged(fault.into()));
        }
        self.check_image(&bundle.image, image_checksum).map(|()| bundle)
    }

    /// A driver would be blamed for refusing a damaged image, or crash on it.
    fn check_image(&self, Image { file, target, .. }: &Image, sum: Option<Checksum>) -> Result<()> {
        let code = self.read(file)?;
        let checked = match sum {
            Some(sum) if sum == Checksum(xxh3_64(&code)) => Ok(()),
            Some(_) => Err(format!(
                "its checksum differs; if you have edited it, remove `image_checksum` from {MANIFEST}"
            )),
            None => (self.format(target)?.1.check_complete)(&code),
        };
        checked.map_err(|fault| self.damaged(format!("{file} is cut short or corrupt: {fault}")))
    }

    /// The format that a manifest's `target` names, if a bundle can hold it.
    pub(super) fn format(&self, target: &str) -> Result<(ImageFormat, Replay)> {
        let format = formats::ALL.iter().find(|format| format.to_string() == target);
        let found = format.and_then(|&format| Some((format, formats::info(format).replay?)));
        found.ok_or_else(|| self.damaged(format!("{target:?} is no known target")))
    }

    pub(super) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let file = self.file(name)?;
        fs::write(&file, contents).while_trying("write", file)
    }

    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>> {
        let file = self.file(name)?;
        fs::read(&file).while_trying("read", file)
    }

    pub(super) fn file(&self, name: &str) -> Result<PathBuf> {
        match Path::new(name).file_name() {
            Some(plain) if plain == name => Ok(self.0.join(name)),
            _ => Err(self.damaged(format!("{name:?} is not the name of a file in it"))),
        }
    }

    pub(super) fn damaged(&self, reason: String) -> Error {
        Error::DamagedBundle(self.0.into(), reason)
    }
}

impl Bundle {
    /// What is empty or out of range in the manifest, if anything.
    fn inconsistency(&self) -> Option<&'static str> {
        if self.image.group_size.contains(&0) {
            return Some("its work-group is empty");
        }
        let Launch { groups, parameters, buffers } = self.launch.as_ref()?;
        let is_inside = |&Address { buffer, offset }: &Address| {
            buffers.get(buffer).is_some_and(|buffer| offset <= buffer.bytes)
        };
        let holds_its_addresses = |buffer: &Buffer| {
            let fits = |at: u64| at.checked_add(8).is_some_and(|end| end <= buffer.bytes);
            buffer
                .addresses
                .iter()
                .all(|relocation| fits(relocation.at) && is_inside(&relocation.address))
        };
        if groups.contains(&0) || buffers.iter().any(|buffer| buffer.bytes == 0) {
            Some("its launch or one of its buffers is empty")
        } else if parameters.len() != self.image.parameter_count {
            Some("its launch does not have the image's number of parameters")
        } else if !buffers.iter().all(holds_its_addresses)
            || parameters.iter().any(|it| matches!(it, Parameter::Address(at) if !is_inside(at)))
        {
            Some("it has an address that is outside its buffers")
        } else {
            None
        }
    }
}
