//! The faults of particular drivers that this back end works round.

/// Each flag is set only for the drivers that have the fault.
#[derive(Clone, Copy)]
pub(crate) struct Workarounds {
    /// Reject a kernel with sub-group operations if its build log says that it was not vectorised.
    ///
    /// Intel's CPU runtime then runs only the first lane of each sub-group, and no query shows that.
    pub(crate) check_vectorised: bool,
}

impl Workarounds {
    /// `vendor` is `CL_DEVICE_VENDOR`. Intel's runtime gives its own name there on any processor.
    pub(crate) fn for_driver(vendor: &str, is_cpu: bool) -> Self {
        Self { check_vectorised: is_cpu && vendor.starts_with("Intel") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_intels_cpu_runtime_has_its_log_checked() {
        let checks = |vendor, is_cpu| Workarounds::for_driver(vendor, is_cpu).check_vectorised;
        assert!(checks("Intel(R) Corporation", true));
        assert!(!checks("Intel(R) Corporation", false));
        assert!(!checks("GenuineIntel", true));
    }
}
