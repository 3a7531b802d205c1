//! The layout that kernels read.

use anyhow::{Result, ensure};

/// Entries sorted by row. Those of row `r` are from `starts[r]` up to `starts[r + 1]`.
pub struct CompressedRows<T> {
    /// One for each row, and the number of entries.
    pub starts: Vec<u32>,
    /// Each row's, in the order in which they were given.
    pub entries: Vec<T>,
}

impl<T> CompressedRows<T> {
    /// Sorts `entries`, each of which comes with its row, below `rows`.
    pub fn new(rows: usize, mut entries: Vec<(u32, T)>) -> Result<Self> {
        ensure!(u32::try_from(entries.len()).is_ok(), "there are 2^32 entries or more");
        entries.sort_by_key(|&(row, _)| row);
        let start = |row| entries.partition_point(|entry| (entry.0 as usize) < row) as u32;
        let starts = (0..=rows).map(start).collect();
        Ok(Self { starts, entries: entries.into_iter().map(|(_, entry)| entry).collect() })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The entries of one row.
    pub fn row(&self, row: usize) -> &[T] {
        &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}
