//! The faults of particular drivers that this back end works round.

/// Each flag is set only for the drivers that have the fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Workarounds {
    /// Reject a kernel with sub-group operations if its build log says that it was not vectorised.
    ///
    /// Intel's CPU runtime then runs only the first lane of each sub-group, and no query shows that.
    pub(crate) check_vectorised: bool,
    /// Name the variable that is work-group memory after its kernel.
    ///
    /// PoCL knows such a variable by its name. It has one copy of any other, which concurrent work-groups share.
    pub(crate) name_local_memory: bool,
    /// Give each sub-group one lane, and replace its operations with their results.
    ///
    /// PoCL's are barriers of the whole work-group, so they are wrong where sub-groups take different paths.
    pub(crate) single_lane_sub_groups: bool,
    /// Start a kernel with a branch on the local id, which every work-item passes.
    ///
    /// PoCL adds barriers to each loop that it takes for uniform, and may then miscompile it. It takes nothing for
    /// uniform after such a branch.
    pub(crate) divergent_entry: bool,
    /// Reject a kernel that has a work-group barrier. If a work-group has one item, remove the barrier instead.
    ///
    /// Each of PoCL's two ways of running a work-group miscompiles some: `loops` those with barriers on several paths,
    /// and `cbs` some whose private variables outlive a barrier.
    pub(crate) refuse_barriers: bool,
    /// Compute `s_abs(x)` as `s_max(x, 0 - x)`.
    ///
    /// PoCL takes the absolute value of the least integer to be positive.
    pub(crate) abs_as_max: bool,
    /// The most private bytes of all the items of a work-group together.
    ///
    /// PoCL may put them on a thread's stack, usually of 8 MiB, and does not check that they fit.
    pub(crate) group_private_bytes: Option<u64>,
    /// Keep the event of each launch, and check it after a wait.
    ///
    /// PoCL links a kernel as it first runs it. If that fails, commands that are enqueued afterwards succeed.
    pub(crate) check_launches: bool,
    /// Ask for no binary to cache.
    ///
    /// PoCL has a cache of its own, and would compile the kernel a second time to give one.
    pub(crate) skip_cache: bool,
}

impl Workarounds {
    /// `vendor` is `CL_DEVICE_VENDOR`, and `version` is `CL_DEVICE_VERSION`. Intel's runtime gives its own name as the
    /// vendor on any processor, and PoCL gives the processor's.
    pub(crate) fn for_driver(vendor: &str, version: &str, is_cpu: bool) -> Self {
        let is_pocl = is_cpu && version.to_lowercase().contains("pocl");
        Self {
            check_vectorised: is_cpu && !is_pocl && vendor.starts_with("Intel"),
            name_local_memory: is_pocl,
            single_lane_sub_groups: is_pocl,
            divergent_entry: is_pocl,
            refuse_barriers: is_pocl,
            abs_as_max: is_pocl,
            group_private_bytes: is_pocl.then_some(4 << 20),
            check_launches: is_pocl,
            skip_cache: is_pocl,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_gets_only_its_own_workarounds() {
        let intel = |is_cpu| Workarounds::for_driver("Intel(R) Corporation", "OpenCL 3.0", is_cpu);
        assert_eq!(intel(true), Workarounds { check_vectorised: true, ..Workarounds::default() });
        assert_eq!(intel(false), Workarounds::default());
        let pocl = Workarounds::for_driver("GenuineIntel", "OpenCL 3.0 PoCL HSTR: cpu", true);
        assert!(pocl.name_local_memory && !pocl.check_vectorised);
    }
}
