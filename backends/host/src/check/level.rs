//! Parses `SYCL_CHECK`.

use std::sync::LazyLock;

/// How strictly the checker treats atomic operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckLevel {
    /// Any atomic operation may have a `core::sync::atomic::fence` beside it, which nothing can observe.
    Standard,
    /// Orderings and scopes count as they are written, and the only fence is `sycl::fence`.
    Strict,
}

/// A value of `SYCL_CHECK` that is not valid.
#[derive(Clone, Debug, thiserror::Error)]
#[error("SYCL_CHECK is {0:?}: set it to `1` or `strict` to check kernels, or to `0` not to")]
pub struct InvalidCheckLevel(String);

impl CheckLevel {
    /// What `SYCL_CHECK` asked for when this was first called.
    pub fn requested() -> Result<Option<Self>, InvalidCheckLevel> {
        static LEVEL: LazyLock<Result<Option<CheckLevel>, InvalidCheckLevel>> =
            LazyLock::new(|| {
                let value = std::env::var_os("SYCL_CHECK").unwrap_or_default();
                match value.to_string_lossy().trim().to_lowercase().as_str() {
                    "" | "0" => Ok(None),
                    "1" => Ok(Some(CheckLevel::Standard)),
                    "strict" => Ok(Some(CheckLevel::Strict)),
                    other => Err(InvalidCheckLevel(other.into())),
                }
            });
        LEVEL.clone()
    }
}
