//! Most of these tests run IR before and after a pass, on many inputs, and compare every byte.

mod disguise;
mod host;
mod reference;
mod targets;
