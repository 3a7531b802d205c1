//! An image's constant data.

use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::TableError;

/// A block of constant data, to be kept in device memory aligned to 256 bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Constants {
    /// The bytes, in order. A table stores equal parts once, so each large constant is a part of its own.
    pub parts: Vec<Arc<[u8]>>,
    /// Offsets of the `u64`s to which the block's address on the device must be added.
    pub relocations: Vec<u32>,
}

impl Constants {
    /// The size of the block in bytes.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }

    /// Whether the block has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The block, as it must be if it lies at `address` on the device.
    pub fn at(&self, address: u64) -> Result<Vec<u8>, TableError> {
        let mut bytes = self.parts.concat();
        for &at in &self.relocations {
            let word = bytes.get_mut(at as usize..).and_then(<[u8]>::first_chunk_mut);
            let word = word.ok_or(TableError::Damaged)?;
            *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
        }
        Ok(bytes)
    }
}
