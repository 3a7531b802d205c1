//! The bytes of the image table.
//!
//! They are [`MAGIC`], [`VERSION`] as a little-endian `u32`, and then in `postcard`'s encoding: the formats, the
//! distinct [parts](super::Constants::parts) of all images' constants, and a list of keys, each with its encoded
//! [`Entry`].

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Image, ImageFormat, Kernel, MAGIC, TableError, VERSION};
use crate::entry::KernelKey;

/// A kernel without the parts of its constants, and for each of its images the indices of those.
type Entry = (Kernel, Vec<Vec<usize>>);

/// A parsed image table, which borrows the binary's section and decodes kernels on demand.
#[derive(Debug, Default)]
pub struct Table<'a> {
    formats: Vec<ImageFormat>,
    parts: Vec<&'a [u8]>,
    kernels: Vec<(KernelKey, &'a [u8])>,
}

fn images(kernel: &mut Kernel) -> impl Iterator<Item = &mut Image> {
    kernel.variants.iter_mut().flat_map(|variant| &mut variant.images)
}

impl<'a> Table<'a> {
    /// The bytes of a table of `kernels`, built for `formats`.
    pub fn encode(formats: &[ImageFormat], kernels: &[Kernel]) -> Result<Vec<u8>, TableError> {
        let (mut parts, mut indices, mut encoded) = (Vec::new(), BTreeMap::new(), Vec::new());
        let mut index_of = |part: Arc<[u8]>| {
            *indices.entry(part).or_insert_with_key(|part| {
                parts.push(Arc::clone(part));
                parts.len() - 1
            })
        };
        for mut kernel in kernels.iter().cloned() {
            let take = |it: &mut Image| it.constants.parts.drain(..).map(&mut index_of).collect();
            let used = images(&mut kernel).map(take).collect();
            encoded.push((kernel.key, postcard::to_allocvec::<Entry>(&(kernel, used))?));
        }
        encoded.sort_by_key(|&(key, _)| key);
        let start = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        Ok(postcard::to_extend(&(formats, parts, encoded), start)?)
    }

    /// Reads the contents of [`SECTION`](super::SECTION). A section of zeros is an empty table.
    pub fn parse(section: &'a [u8]) -> Result<Self, TableError> {
        let Some(start) = section.iter().position(|&byte| byte != 0) else {
            return Ok(Self::default());
        };
        let rest = section[start..].strip_prefix(&MAGIC).ok_or(TableError::Damaged)?;
        let (version, rest) = rest.split_first_chunk().ok_or(TableError::Damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION => {
                let (formats, parts, kernels) = postcard::from_bytes(rest)?;
                Ok(Self { formats, parts, kernels })
            }
            other => Err(TableError::Version(other)),
        }
    }

    /// The formats that the binary was built for.
    pub fn formats(&self) -> &[ImageFormat] {
        &self.formats
    }

    /// The kernel with this key.
    pub fn find(&self, key: KernelKey) -> Result<Option<Kernel>, TableError> {
        let found = self.kernels.binary_search_by_key(&key, |&(key, _)| key).ok();
        found.map(|index| self.decode(self.kernels[index].1)).transpose()
    }

    /// Every kernel.
    pub fn kernels(&self) -> impl Iterator<Item = Result<Kernel, TableError>> {
        self.kernels.iter().map(|(_, bytes)| self.decode(bytes))
    }

    fn decode(&self, bytes: &[u8]) -> Result<Kernel, TableError> {
        let ((mut kernel, used), mut copies): (Entry, _) =
            (postcard::from_bytes(bytes)?, BTreeMap::new());
        for (image, indices) in images(&mut kernel).zip(used) {
            for index in indices {
                let &part = self.parts.get(index).ok_or(TableError::Damaged)?;
                let copy = copies.entry(index).or_insert_with(|| Arc::from(part));
                image.constants.parts.push(Arc::clone(copy));
            }
        }
        Ok(kernel)
    }
}

/// Encodes a byte string as serde's default does, but in one piece. Byte by byte takes a debug build seconds.
pub(super) mod bytes {
    use alloc::vec::Vec;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytes)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(from).map(Vec::from)
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;
    use crate::table::{Constants, Variant};

    fn kernel(key: u64) -> Kernel {
        Kernel {
            key: KernelKey([key, 0]),
            name: "app::main::{closure#0}".into(),
            location: None,
            argument_size: 16,
            is_thread_free: false,
            sites: vec![],
            causes: vec![],
            variants: vec![],
        }
    }

    #[test]
    fn kernels_are_found_by_key_behind_padding() {
        let table = Table::encode(&[ImageFormat::Ptx], &[kernel(9), kernel(2)]).unwrap();
        let section = [&[0; 3], &table[..], &[0; 5]].concat();
        let table = Table::parse(&section).unwrap();
        assert_eq!(table.formats(), [ImageFormat::Ptx]);
        assert_eq!(table.find(KernelKey([2, 0])), Ok(Some(kernel(2))));
        assert_eq!(table.find(KernelKey([3, 0])), Ok(None));
    }

    #[test]
    fn another_version_or_a_cut_table_is_refused() {
        let mut table = Table::encode(&[], &[kernel(1)]).unwrap();
        assert_eq!(Table::parse(&table[..20]).unwrap_err(), TableError::Damaged);
        table[MAGIC.len()] += 1;
        assert_eq!(Table::parse(&table).unwrap_err(), TableError::Version(VERSION + 1));
    }

    #[test]
    fn a_part_that_many_images_have_is_stored_once() {
        let image = |own: u8| {
            let parts = vec![vec![own; 8].into(), vec![0xee; 10_000].into()];
            let constants = Constants { parts, relocations: vec![0] };
            Image { constants, ..Image::new(ImageFormat::Ptx, vec![], vec![]) }
        };
        let variant = |own| Variant { images: vec![image(own), image(9)], ..Variant::default() };
        let kernels =
            [1, 2].map(|key| Kernel { variants: vec![variant(key as u8); 2], ..kernel(key) });
        let table = Table::encode(&[], &kernels).unwrap();
        assert!(table.len() < 11_000);
        assert!(Table::parse(&table).unwrap().kernels().eq(kernels.map(Ok)));
    }
}
