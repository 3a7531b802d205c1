//! Calls that the device compiler recognises by name and replaces.
//!
//! None may run on the host, so library code asks [`on_device`](crate::on_device) first. The compiler
//! drops the host's side of such a branch before it loads what that side calls.
//!
//! A `dimension` is the hardware's: a constant from 0 to 2, where 0 varies fastest.

use core::mem::MaybeUninit;
use core::panic::Location;

/// Called only through [`crate::on_device`].
#[inline]
pub(crate) extern "C" fn on_device() -> bool {
    false
}

macro_rules! intrinsics {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Only where [`on_device`](crate::on_device) is true, and with arguments as described.
        #[inline(never)]
        pub unsafe extern "C" fn $name($($argument: $ty),*) $(-> $result)? {
            let _ = ($($argument,)*);
            unreachable!(concat!("the device intrinsic `", stringify!($name), "` ran on the host"))
        }
    )*};
}

intrinsics! {
    /// Gives the compiler a kernel's key and the layout of its arguments, all constants.
    fn declare_kernel(key_low: u64, key_high: u64, size: usize, align: usize);

    /// The work-item's id in its work-group.
    fn local_id(dimension: u32) -> usize;
    /// The work-group's id in the whole launch, however the runtime split it.
    fn group_id(dimension: u32) -> usize;
    /// The work-group's extent, a constant by the time the driver compiles the image.
    fn group_size(dimension: u32) -> usize;

    /// The memory at a device address.
    fn global_address(address: u64) -> *mut u8;
    /// So many bytes of memory at a device address, which nothing writes during the launch.
    fn read_only_address(address: u64, bytes: usize) -> *const u8;
    /// Work-group memory. `handle` is a byte offset into the memory that the launch asked for, which
    /// starts aligned to [`LOCAL_ALIGNMENT`](crate::launch::LOCAL_ALIGNMENT), or a result of
    /// [`local_handle`].
    fn local_address(handle: u64) -> *mut u8;
    /// Places the group-scope variable that holds `variable` in work-group memory and returns the
    /// handle of that address. Hierarchical kernels only.
    fn local_handle(variable: *const u8) -> u64;

    /// Returns `memory`, and marks it for the compiler's pointer check: its elements may be of any
    /// type, may be read by the host, and are never raced for. Only such memory can receive a value
    /// that holds a reference.
    fn element_memory(memory: *mut u8) -> *mut u8;

    /// Returns `value`, which is below 2^32. Where it comes straight from the kernel's arguments, the
    /// driver compiles the image once for each value and sees it as a constant.
    fn specialised(value: usize) -> usize;

    /// The word at this constant offset in the launch's [header](crate::launch::LaunchHeader).
    fn launch_word(offset: u32) -> u64;

    /// Sizes the software stack for so many nested calls, a constant.
    fn recursion_depth(calls: usize);

    /// Gives the heap of the calling scope so many bytes, a constant up to [`MAX_BYTES`](crate::heap::MAX_BYTES).
    fn heap_size(bytes: usize);
    /// A block of the calling scope's heap, or null. This and the next two are as in `GlobalAlloc`.
    fn heap_allocate(size: usize, align: usize) -> *mut u8;
    /// Gives a block a new size, and returns its address. If that is null, the block is unchanged.
    fn heap_resize(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8;
    /// Frees a block.
    fn heap_release(block: *mut u8, size: usize);
    /// Fails the launch, because the heap has no room for so many bytes.
    fn heap_exhausted(size: usize) -> !;

    /// A work-group barrier, which orders accesses to all memory. The launch fails if items wait at
    /// different locations, or if one has returned.
    fn barrier(location: &'static Location<'static>);

    /// A work-group convergence point: a barrier that fails the launch unless all items reach the same
    /// call, once everything is inlined.
    fn converge_work_group(location: &'static Location<'static>);
    /// Work-group memory of constant size and alignment, for the items to write before their next
    /// [`converge_work_group`] and to read after it, until their next call. It is double-buffered.
    fn group_scratch(size: usize, align: usize) -> *mut u8;
    /// Returns `word`, and asserts that it is uniform among the work-group's items that get here. A
    /// branch on the result then needs no check for divergence.
    fn assume_uniform(word: MaybeUninit<u32>) -> MaybeUninit<u32>;

    /// The size of a full sub-group: a power of two up to 128, and a constant to the driver. A
    /// sub-group is so many consecutive items, in row-major order.
    fn sub_group_width() -> u32;
    /// The sub-group's index in its work-group.
    fn sub_group_id() -> u32;
    /// The work-item's index in its sub-group.
    fn lane() -> u32;
    /// A sub-group convergence point: fails the launch unless all lanes reach this call. Each shuffle,
    /// vote or sub-group barrier needs one before it, with no divergent branch in between.
    fn converge_sub_group(location: &'static Location<'static>);
    /// The `word` of `lane`, which exists.
    fn shuffle(word: MaybeUninit<u32>, lane: u32) -> MaybeUninit<u32>;
    /// The `word` of the lane that differs from this one by `mask`, which exists.
    fn shuffle_xor(word: MaybeUninit<u32>, mask: u32) -> MaybeUninit<u32>;
    /// The `word` of the lane so many below, or else this one's. `distance` is below the width.
    fn shuffle_up(word: MaybeUninit<u32>, distance: u32) -> MaybeUninit<u32>;
    /// The votes of the 32 lanes from `32 * word`, a constant.
    fn ballot(vote: bool, word: u32) -> u32;
    /// Those of the first 32 lanes that give the same `byte`, which is below 256.
    fn match_byte(byte: u32) -> u32;
    /// Orders the sub-group's accesses to all memory.
    fn sub_group_barrier();

    /// True in a variant whose guard proves `condition` from the launch's arguments, and otherwise
    /// false.
    fn proved(condition: bool) -> bool;
    /// Asks that the loop of which this is the counter be fully unrolled.
    fn unroll(counter: usize);
    /// As [`unroll`], unless the loop's body is long or has a loop itself.
    fn unroll_if_short(counter: usize);
    /// Says that each work-item loops over consecutive elements. A CPU then vectorises its loops, and
    /// not across work-items.
    fn expect_serial_items();
    /// Lets a CPU start to fetch the cache line at any device address, and to own it if the constant `for_write`.
    fn prefetch(address: u64, for_write: bool);
    /// Whether the image is for the `cpu` device. Each target drops the other side of a branch on this before it
    /// optimises, so code that only suits one kind of device costs the others no build time.
    fn is_cpu_target() -> bool;
    /// Promises that the kernel's barriers need order only work-group memory, and no access to a buffer.
    fn assume_local_barriers();
    /// Returns `word`, with some value in each byte that was undefined.
    fn freeze(word: MaybeUninit<u32>) -> u32;
    /// Moves 16 bytes with one load and one store. Both addresses are aligned to that.
    fn move_wide(to: *mut u8, from: *const u8);
    /// Whether the target has [`start_copy`]. If not, that and [`finish_copies`] do nothing.
    fn copies_are_asynchronous() -> bool;
    /// Starts to copy 16 aligned bytes from a read-only buffer to work-group memory. `loaded` is
    /// those bytes: this use keeps the load from moving down, for a target that copies through registers.
    fn start_copy(to: *mut u8, from: *const u8, loaded: u128);
    /// Waits for all copies that the work-item has started.
    fn finish_copies();

    /// Whether the image has the five operations below. A kernel that asks is compiled for both answers.
    fn has_matrix_units() -> bool;
    /// Asked in place of [`has_matrix_units`] by a kernel whose factors are all `bf16`, which those operations then take.
    fn has_bf16_matrix_units() -> bool;
    /// Loads a 16 × 16 matrix of `f16` from work-group memory, as the right factor of a product if the
    /// constant says so and else as the left. `stride` is in elements. `by_columns` is 1 if the memory is
    /// column-major and else 0, and should be a constant or a result of [`specialised`]. The result may
    /// only be passed to [`matrix_word`], right after. Each matrix operation needs a full sub-group, and a
    /// [`converge_sub_group`] before it.
    fn matrix_load(from: *const u8, stride: u32, right: bool, by_columns: u32) -> u32;
    /// The product of the matrices of which this lane has the words `a` and `b`, plus that of `c`. The last
    /// two arguments are those that `a` and `b` were loaded with.
    fn matrix_multiply_add(
        a0: u32, a1: u32, a2: u32, a3: u32, a4: u32, a5: u32, a6: u32, a7: u32,
        b0: u32, b1: u32, b2: u32, b3: u32, b4: u32, b5: u32, b6: u32, b7: u32,
        c0: u32, c1: u32, c2: u32, c3: u32, c4: u32, c5: u32, c6: u32, c7: u32,
        a_by_columns: u32, b_by_columns: u32
    ) -> u32;
    /// One of the eight words of the lane's fragment, by a constant index. Their layout is the device's.
    fn matrix_word(matrix: u32, index: u32) -> u32;
    /// Stores a 16 × 16 matrix of `f32` in a buffer.
    fn matrix_store(
        to: *mut u8, stride: u32,
        c0: u32, c1: u32, c2: u32, c3: u32, c4: u32, c5: u32, c6: u32, c7: u32
    );
    /// Stores it in work-group memory.
    fn matrix_store_local(
        to: *mut u8, stride: u32,
        c0: u32, c1: u32, c2: u32, c3: u32, c4: u32, c5: u32, c6: u32, c7: u32
    );

    /// Returns false, and must be the condition of a branch. A work-item that fails in that branch's false arm
    /// fails the launch as usual, but then goes on in the true arm, which must start with [`failure_caught`].
    /// The false arm may have no barrier or collective.
    fn catch_failure() -> bool;
    /// See [`catch_failure`].
    fn failure_caught();

    /// Whether the image is for [`Sm90a`](crate::features::DeviceFeature::Sm90a), and so has the operations from
    /// here to [`mma_f64`]. Each is the PTX instruction that it names, and has that instruction's rules, which
    /// nothing checks. A kernel that asks is compiled for both answers. For true it has no guard, but its loops are
    /// [unrolled](unroll). Others may wait for a work-item, so a failure is undefined behaviour there,
    /// except under [`catch_failure`].
    fn has_sm90a() -> bool;
    /// The address in PTX's `.shared` space of work-group memory. The operations below take such addresses.
    fn shared_address(memory: *const u8) -> u32;
    /// The encoded form of the [`TensorMap`](crate::sm90a::TensorMap) with these words, each of which comes
    /// straight from the kernel's first 32 words of arguments.
    fn tensor_map(
        address: u64, bytes: u64, rows: u64, planes: u64, row_stride: u64, plane_stride: u64, box_rows: u64
    ) -> u64;
    /// `cp.async.bulk.tensor`: starts to copy the box of a [`tensor_map`] that has this corner, and counts its
    /// bytes at `mbarrier`.
    fn copy_tensor(to: u32, mbarrier: u32, map: u64, byte: u32, row: u32, plane: u32);
    /// `mbarrier.init`, for phases of so many arrivals. Others may use it after a barrier.
    fn mbarrier_init(mbarrier: u32, arrivals: u32);
    /// `mbarrier.arrive.expect_tx`: arrives, and has the phase also wait for so many bytes.
    fn mbarrier_expect(mbarrier: u32, bytes: u32);
    /// `mbarrier.arrive`.
    fn mbarrier_arrive(mbarrier: u32);
    /// `mbarrier.try_wait`, until the phase with this parity is complete.
    fn mbarrier_wait(mbarrier: u32, parity: u32);
    /// `.minnctapersm`: shares a multiprocessor's registers among so many work-groups, a constant or a result of
    /// [`specialised`].
    fn expect_residents(groups: u32);
    /// `elect.sync`: one in one lane of the warp, and zero in the others.
    fn elect() -> u32;
    /// `setmaxnreg`: raises or lowers the registers of each item of the warpgroup. Both are constants.
    fn set_registers(count: u32, raises: bool);
    /// Zeroes the work-item's *sums*: [`SUM_BYTES`](crate::sm90a::SUM_BYTES) of registers, as `f32` and as `f64`,
    /// that only the operations below can reach.
    fn clear_sums();
    /// The sum with this constant index. No [`wgmma`] may be pending.
    fn sum_f32(index: u32) -> f32;
    /// The sum with this constant index.
    fn sum_f64(index: u32) -> f64;
    /// `wgmma.fence`, which comes before each run of [`wgmma`].
    fn wgmma_fence();
    /// `wgmma.mma_async`: starts to add the product of the 64 × 16 and 16 × `columns` matrices with these
    /// descriptors to the first sums. `columns` and `is_bf16` are constants. Each transposition is 0 or 1, and a
    /// constant or a result of [`specialised`].
    fn wgmma(a: u64, b: u64, columns: u32, is_bf16: bool, transposes_a: u32, transposes_b: u32);
    /// `wgmma.commit_group`, which comes after each run.
    fn wgmma_commit();
    /// `wgmma.wait_group`: waits until at most so many runs are pending, a constant.
    fn wgmma_wait(pending: u32);
    /// `mma.m16n8k8`: adds a product to the four sums from the constant index `first`.
    fn mma_f64(first: u32, a0: f64, a1: f64, a2: f64, a3: f64, b0: f64, b1: f64);

    /// A fence with work-group scope: sequentially consistent if the constant is true, and else both
    /// acquire and release.
    fn group_fence(sequential: bool);
    /// A relaxed atomic addition, which returns the old value. Hardware may flush subnormals in it, so
    /// `value` is at least [`LEAST_ATOMIC_ADDEND`] in magnitude, unless the kernel [`is_relaxed`].
    fn atomic_add_f32(cell: *mut f32, value: f32) -> f32;
    /// A relaxed atomic addition, which returns the old value.
    fn atomic_add_f64(cell: *mut f64, value: f64) -> f64;

    /// Marks a kernel as hierarchical: all of it is group scope, run as if once for each work-group,
    /// but for the bodies of its item loops. Local ids mean nothing in group scope.
    fn enter_group_scope();
    /// From group scope, has every physical work-item call `body(environment)` once, as if between
    /// two barriers. `body` is a constant.
    fn item_loop(body: unsafe extern "C" fn(*const u8), environment: *const u8);
    /// From group scope, reserves uninitialised memory of constant size and alignment in every
    /// work-item. The result is a handle, which is null if [`PRIVATE_SLOTS`] results of this call are
    /// live already.
    fn private_allocate(size: usize, align: usize) -> *mut u8;
    /// From item scope, the address of the item's own copy of that memory.
    fn private_address(handle: *mut u8) -> *mut u8;
    /// From group scope, gives back a result of [`private_allocate`].
    fn private_release(handle: *mut u8);

    /// `a * b + c`, fused or not, whichever the device does faster.
    fn multiply_add_f32(a: f32, b: f32, c: f32) -> f32;
    /// `a * b + c`, fused or not, whichever the device does faster.
    fn multiply_add_f64(a: f64, b: f64, c: f64) -> f64;
    /// Lets the whole kernel contract its arithmetic and approximate its divisions and roots.
    fn relax_arithmetic();
    /// Whether the kernel calls [`relax_arithmetic`].
    fn is_relaxed() -> bool;
    /// The hardware's sine.
    fn approximate_sin(x: f32) -> f32;
    /// The hardware's cosine.
    fn approximate_cos(x: f32) -> f32;
    /// The hardware's power of two.
    fn approximate_exp2(x: f32) -> f32;
    /// Whether [`approximate_exp2`] is within 2 ulp wherever its result is normal, and multiply-adds are fused.
    fn has_accurate_exp2() -> bool;
    /// The hardware's binary logarithm.
    fn approximate_log2(x: f32) -> f32;
    /// The hardware's square root.
    fn approximate_sqrt(x: f32) -> f32;
    /// The hardware's reciprocal of a square root.
    fn approximate_inverse_sqrt(x: f32) -> f32;
    /// The hardware's quotient.
    fn approximate_divide(x: f32, y: f32) -> f32;
}

/// How many results of one call of [`private_allocate`] in a loop may be live at once.
pub const PRIVATE_SLOTS: usize = 16;

/// 2^-100. A subnormal is too small to change its sum with an `f32` of this magnitude or more, and no
/// such sum is subnormal.
pub const LEAST_ATOMIC_ADDEND: f32 = f32::from_bits((127 - 100) << 23);
