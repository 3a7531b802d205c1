//! The table of a kernel's failure sites: the source locations at which it can fail, with their
//! messages.

use std::collections::HashMap;

use sycl_abi::failure::Site;

/// Sites, numbered in the order in which they were first added. IR holds only the numbers, so moving a
/// kernel to another line changes none of its code.
#[derive(Debug, Default)]
pub(crate) struct Sites {
    list: Vec<Site>,
    numbers: HashMap<Site, u32>,
}

impl Sites {
    pub(crate) fn add(&mut self, site: Site) -> u32 {
        *self.numbers.entry(site).or_insert_with_key(|site| {
            self.list.push(site.clone());
            self.list.len() as u32 - 1
        })
    }

    pub(crate) fn list(&self) -> &[Site] {
        &self.list
    }
}
