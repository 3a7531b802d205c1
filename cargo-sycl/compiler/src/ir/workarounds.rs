//! Every known fault of a driver or of LLVM that the compiler works around.
//!
//! A target lists the flags for the drivers that load its images, and the code that a flag turns on tests it by
//! name. Each has a file test in `filetests/workarounds/`, whose snapshot is what it changes.
//!
//! To *hide* a value is to mix into it an *opaque zero*: bits of the first kernel parameter, which are zero in every
//! launch but unknown to the driver's compiler. A *divergent zero* also seems to depend on the work-item's id. One
//! Vulkan image serves all drivers, so its back end sets a specialisation constant that folds NVIDIA's zeros away on
//! the others.

bitflags::bitflags! {
    /// A set of workarounds.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Workarounds: u64 {
        /// NVIDIA gives +0 for a float that is -1 or -0 by a condition, such as `-f32::from(false)`. Hides the
        /// boolean's integer, and any zero that is selected among constants.
        const HIDE_SIGNED_ZEROS = 1 << 0;
        /// NVIDIA merges the conversion of a boolean to a float with a conversion of that float's bits. Hides a
        /// bitcast between two conversions.
        const SEPARATE_CONVERSIONS = 1 << 1;
        /// NVIDIA takes the absolute value of the least integer to be positive, and under CUDA that of an `i64` within
        /// 2^32 of the least to be negative. Computes `max(x, -x)`.
        const ABS_AS_MAX = 1 << 2;
        /// CUDA takes two conversions of 64-bit constants for one if their low words are equal. Hides each operand that
        /// may fold to a constant.
        const HIDE_CONVERTED_CONSTANTS = 1 << 3;
        /// CUDA leaves a product unchanged when it is shifted by a constant of 64 or more, as a word of a `u128` may be.
        /// Moves whole words first, and shifts by the rest.
        const SHIFT_WHOLE_WORDS_FIRST = 1 << 4;
        /// CUDA takes the 16-bit negation or absolute value of -32768 for 32768, and miscompiles a comparison of a
        /// 16-bit `min` or `max` with its operand. Does these, and subtractions, in 32 bits.
        const WIDEN_16_BIT_ARITHMETIC = 1 << 5;
        /// CUDA duplicates the barriers of an irreducible loop, and then hangs or gives wrong results. Gives such a
        /// loop one header.
        const REDUCIBLE_BARRIER_LOOPS = 1 << 6;
        /// NVIDIA's Vulkan driver recognises saturating, overflowing, comparing and byte-swapping idioms in plain
        /// arithmetic, and then rejects, miscompiles or crashes on them. Hides one operand of each.
        const HIDE_INTEGER_IDIOMS = 1 << 7;
        /// NVIDIA's Vulkan driver takes one 64-bit quotient or remainder for another with the same divisor. Multiplies by
        /// a reciprocal instead.
        const EXPAND_64_BIT_DIVISION = 1 << 8;
        /// NVIDIA's Vulkan driver narrows `(x & 1) * y` and the like to one bit, and then tests other bits of `x` too.
        /// Hides each mask that may be 1, and each other value that may be a single bit.
        const HIDE_SINGLE_BITS = 1 << 9;
        /// NVIDIA's Vulkan driver loads 8 and 16 bits with sign extension, and then uses the register as if it were
        /// zero-extended. Hides the loaded value.
        const HIDE_NARROW_LOADS = 1 << 10;
        /// NVIDIA's Vulkan driver takes the negation of -128 or -32768 to be positive. Hides each 8- or 16-bit difference.
        const HIDE_NARROW_NEGATIONS = 1 << 11;
        /// NVIDIA's Vulkan driver takes a loop that ends when `a + k` overflows to end after one iteration. Hides the
        /// sum that is tested.
        const HIDE_WRAPPING_SUMS = 1 << 12;
        /// NVIDIA's Vulkan driver converts a float straight to 32 bits, which saturates, if only the low half of
        /// `x as u64` is used. Shifts the result by an opaque zero.
        const HIDE_64_BIT_CONVERSIONS = 1 << 13;
        /// NVIDIA's Vulkan driver takes 2^31 to be negative in a 64-bit product with a sign-extended value. Hides each
        /// factor or shift amount that may give it.
        const HIDE_LARGE_FACTORS = 1 << 14;
        /// NVIDIA's Vulkan driver loses the sign of `x << n` in a comparison with a constant. Hides the constant.
        const HIDE_SHIFT_BOUNDS = 1 << 15;
        /// NVIDIA's Vulkan driver stores to the wrong element of a private array if the index is one of two constants.
        /// Hides the index, unless it depends only on the counters of the enclosing loops.
        const HIDE_STORE_INDICES = 1 << 16;
        /// NVIDIA's Vulkan driver divides a private array's offset by its stride even where the product has wrapped.
        /// Sign-extends the index from 28 bits.
        const SIGN_EXTEND_PRIVATE_INDICES = 1 << 17;
        /// NVIDIA's Vulkan driver crashes on the unrolled shuffles of a sub-group that is not full. Hides the width in a
        /// work-group that has such a sub-group.
        const HIDE_PARTIAL_SUB_GROUP_WIDTH = 1 << 18;
        /// NVIDIA's Vulkan driver refuses 16 KiB of private arrays, and lavapipe takes minutes over a large one or
        /// overflows its stack. Adds a form of the kernel that keeps them in a buffer, for the back end to choose.
        const VARIABLES_IN_SCRATCH_MEMORY = 1 << 19;
        /// A SPIR-V driver that proves a part of work-group memory unwritten takes a load of it for undefined, and may
        /// drop a bounds check. Adds a store to an unknown index, which never runs.
        const HIDE_UNWRITTEN_LOCAL_MEMORY = 1 << 20;
        /// Mesa reuses an earlier relaxed load for the one in a spin loop. Makes the address seem to change in each
        /// iteration.
        const VARY_POLLED_ADDRESSES = 1 << 21;
        /// lavapipe loads from a uniform address even in a branch that no lane takes. Adds a divergent zero, if the back
        /// end sets `SCATTER_LOADS_CONSTANT`.
        const SCATTER_UNIFORM_LOADS = 1 << 22;
        /// lavapipe takes most of a minute to compile a thousand accesses of variables. Keeps even short copies in
        /// loops, if they come to more than 256 accesses in all.
        const LOOP_SHORT_COPIES = 1 << 23;
        /// lavapipe leaves an `f64` above 2^24 unchanged when it truncates or rounds it. Uses `floor` and addition.
        const EXPAND_F64_ROUNDING = 1 << 24;
        /// Intel's GPU compiler crashes on `OpLogicalNot`. Compares with `true`.
        const AVOID_LOGICAL_NOT = 1 << 25;
        /// Intel's CPU runtime takes a private array's index from an inactive lane. Hints that the kernel is best left
        /// scalar or, with sub-groups, adds a divergent zero to the index.
        const DIVERGENT_PRIVATE_INDICES = 1 << 26;
        /// Intel's CPU runtime gives all lanes the first one's values after a loop nest that they leave in different
        /// iterations. Adds a divergent zero to the exit's condition.
        const DIVERGENT_NEST_EXITS = 1 << 27;
        /// With sub-groups, Intel's CPU runtime gives all lanes one value of a boolean that is carried around a loop with
        /// barriers. Adds a divergent zero on each edge.
        const DIVERGENT_LOOP_CONDITIONS = 1 << 28;
        /// Intel's CPU runtime misses the join of two arms that have branches of their own, and gives all lanes one of
        /// the uniform values that they bring. Adds a divergent zero to such a phi.
        const DIVERGENT_JOINS = 1 << 29;
        /// Intel's CPU runtime keeps one copy of a negated float for all work-items across a barrier. Flips the sign with
        /// a hidden mask, and hides factors that may fold to -1.
        const HIDE_FLOAT_NEGATIONS = 1 << 30;
        /// Intel's CPU runtime gets the sign of a negated least integer wrong. Hides a 0 or -1 that negates, and the
        /// amount of each shift that may broadcast a sign.
        const HIDE_INTEGER_NEGATIONS = 1 << 31;
        /// With sub-groups, Intel's CPU runtime ends the process on a vote if any loop has no exit, even in dead code.
        /// Gives each loop an exit after 2^64 iterations.
        const FINITE_LOOPS = 1 << 32;
        /// Intel's CPU runtime runs only the first lane of each sub-group if it has kept a private array's element in a
        /// register, and so cannot vectorise. Starts each variable's lifetime in the kernel.
        const START_LIFETIMES = 1 << 33;
        /// With sub-groups, Intel's CPU runtime reads a private array in the wrong layout through a pointer that may also
        /// lead to a scalar. Passes such a pointer through an integer with a divergent zero.
        const ESCAPE_SELECTED_VARIABLES = 1 << 34;
        /// Intel's CPU runtime hoists a load of work-group memory out of a loop that writes it through a pointer kept
        /// across a barrier. Has the store that never runs write that memory's address.
        const ESCAPE_LOCAL_MEMORY = 1 << 35;
        /// LLVM 22's NVPTX back end moves the constant of an `xor` in an index into the offset, and gets another
        /// address. Freezes the `xor`.
        const FREEZE_INDEX_XORS = 1 << 36;
        /// LLVM 22 moves a masked load past a store, to merge it with a `select` on the same mask. Freezes the load.
        const FREEZE_MASKED_LOADS = 1 << 37;
    }
}
