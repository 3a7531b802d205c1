//! The compiler's builtins: functions named `sycl.*` that stand for an operation until a later pass
//! lowers them, like LLVM's intrinsics.

use sycl_abi::table::ENTRY_NAME;

use crate::llvm::{Builder, Module, Opcode, Space, Value};

/// The work-group's memory: an external array of bytes in [`Space::Local`], whose size a launch sets.
pub(crate) const LOCAL_MEMORY: &str = "sycl_local_memory";

/// LLVM's `syncscope` for an atomic instruction that only synchronises within its work-group.
pub(crate) const WORK_GROUP_SYNCSCOPE: &str = "block";

/// The kernel's entry function, which is the only function left after inlining.
pub(crate) fn kernel(module: &Module) -> Value<'_> {
    module.function(ENTRY_NAME).expect("every stage keeps the kernel")
}

/// Whether the kernel has a sub-group operation or query.
pub(crate) fn uses_sub_groups(module: &Module) -> bool {
    let instructions = kernel(module).instructions().into_iter();
    instructions.filter_map(Builtin::called_by).any(Builtin::needs_sub_groups)
}

/// Whether the kernel uses matrix units.
pub(crate) fn uses_matrices(module: &Module) -> bool {
    use Builtin::{MatrixLoad, MatrixMultiplyAdd, MatrixStore, MatrixStoreLocal};
    let operations = [MatrixLoad, MatrixMultiplyAdd, MatrixStore, MatrixStoreLocal];
    operations.into_iter().any(|operation| operation.is_called_in(module))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Pure: the result depends only on the arguments and the work-item.
    None,
    /// May read and write any memory that has escaped.
    Memory,
    /// Like `Memory`, and `convergent`: work-items must reach it together.
    Convergent,
    /// Ends the work-item.
    Failure,
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $effect:ident ($($parameter:ident),*) -> $result:ident;)*) => {
        /// A function called `sycl.` and a name, which a later stage replaces. Those of
        /// [`sycl_abi::intrinsics`] have the same name, type and meaning here.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Builtin {
            $($(#[$doc])* $variant,)*
        }

        impl Builtin {
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            fn symbol(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("sycl.", $name),)*
                }
            }

            fn effect(self) -> Effect {
                match self {
                    $(Self::$variant => Effect::$effect,)*
                }
            }

            fn ty(self, module: &Module) -> crate::llvm::Type<'_> {
                macro_rules! ty {
                    (void) => { module.void() };
                    (bool) => { module.int(1) };
                    (i16) => { module.int(16) };
                    (i32) => { module.int(32) };
                    (i64) => { module.int(64) };
                    (i128) => { module.int(128) };
                    (f32) => { module.float(32) };
                    (f64) => { module.float(64) };
                    (ptr) => { module.pointer(Space::Generic) };
                    (local) => { module.pointer(Space::Local) };
                    (global) => { module.pointer(Space::Global) };
                }
                match self {
                    $(Self::$variant => ty!($result).function(&[$(ty!($parameter)),*]),)*
                }
            }
        }
    };
}

builtins! {
    OnDevice = "on_device" None () -> bool;
    DeclareKernel = "declare_kernel" Memory (i64, i64, i64, i64) -> void;
    LocalId = "local_id" None (i32) -> i64;
    GroupId = "group_id" None (i32) -> i64;
    GroupSize = "group_size" None (i32) -> i64;
    GlobalAddress = "global_address" None (i64) -> ptr;
    ReadOnlyAddress = "read_only_address" None (i64, i64) -> ptr;
    LocalAddress = "local_address" None (i64) -> ptr;
    LocalHandle = "local_handle" None (ptr) -> i64;
    ElementMemory = "element_memory" None (ptr) -> ptr;
    Specialised = "specialised" None (i64) -> i64;
    RecursionDepth = "recursion_depth" Memory (i64) -> void;
    HeapSize = "heap_size" Memory (i64) -> void;
    HeapAllocate = "heap_allocate" Memory (i64, i64) -> ptr;
    HeapResize = "heap_resize" Memory (ptr, i64, i64, i64) -> ptr;
    HeapRelease = "heap_release" Memory (ptr, i64) -> void;
    HeapExhausted = "heap_exhausted" Failure (i64) -> void;
    /// A barrier whose argument is still a `core::panic::Location`, not a site.
    LocatedBarrier = "barrier" Convergent (ptr) -> void;
    LocatedGroupConvergence = "converge_work_group" Convergent (ptr) -> void;
    GroupScratch = "group_scratch" Memory (i64, i64) -> ptr;
    AssumeUniform = "assume_uniform" Convergent (i32) -> i32;
    SubGroupWidth = "sub_group_width" None () -> i32;
    SubGroupId = "sub_group_id" None () -> i32;
    Lane = "lane" None () -> i32;
    LocatedSubGroupConvergence = "converge_sub_group" Convergent (ptr) -> void;
    Shuffle = "shuffle" Convergent (i32, i32) -> i32;
    ShuffleXor = "shuffle_xor" Convergent (i32, i32) -> i32;
    ShuffleUp = "shuffle_up" Convergent (i32, i32) -> i32;
    Ballot = "ballot" Convergent (bool, i32) -> i32;
    MatchByte = "match_byte" Convergent (i32) -> i32;
    SubGroupBarrier = "sub_group_barrier" Convergent () -> void;
    Proved = "proved" None (bool) -> bool;
    Unroll = "unroll" Memory (i64) -> void;
    UnrollIfShort = "unroll_if_short" Memory (i64) -> void;
    ExpectSerialItems = "expect_serial_items" Memory () -> void;
    Prefetch = "prefetch" Memory (i64, bool) -> void;
    IsCpuTarget = "is_cpu_target" None () -> bool;
    /// It also reaches the GPU targets.
    AssumeLocalBarriers = "assume_local_barriers" Memory () -> void;
    CopiesAreAsynchronous = "copies_are_asynchronous" None () -> bool;
    StartCopy = "start_copy" Memory (local, global, i128) -> void;
    FinishCopies = "finish_copies" Memory () -> void;
    HasMatrixUnits = "has_matrix_units" None () -> bool;
    HasBf16MatrixUnits = "has_bf16_matrix_units" None () -> bool;
    /// For targets: says that the factors of all the kernel's joint matrices are `bf16`.
    Bf16Factors = "bf16_factors" Memory () -> void;
    MatrixLoad = "matrix_load" Convergent (local, i32, bool, i32) -> i32;
    MatrixMultiplyAdd = "matrix_multiply_add" Convergent (
        i32, i32, i32, i32, i32, i32, i32, i32,
        i32, i32, i32, i32, i32, i32, i32, i32,
        i32, i32, i32, i32, i32, i32, i32, i32,
        i32, i32
    ) -> i32;
    MatrixStoreLocal = "matrix_store_local" Convergent (local, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> void;
    MatrixWord = "matrix_word" Convergent (i32, i32) -> i32;
    MatrixStore = "matrix_store" Convergent (global, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> void;
    CatchFailure = "catch_failure" Memory () -> bool;
    FailureCaught = "failure_caught" Memory () -> void;
    HasSm90a = "has_sm90a" None () -> bool;
    SharedAddress = "shared_address" None (local) -> i32;
    TensorMap = "tensor_map" None (i64, i64, i64, i64, i64, i64, i64) -> i64;
    CopyTensor = "copy_tensor" Memory (i32, i32, i64, i32, i32, i32) -> void;
    MbarrierInit = "mbarrier_init" Memory (i32, i32) -> void;
    MbarrierExpect = "mbarrier_expect" Memory (i32, i32) -> void;
    MbarrierArrive = "mbarrier_arrive" Memory (i32) -> void;
    MbarrierWait = "mbarrier_wait" Memory (i32, i32) -> void;
    ExpectResidents = "expect_residents" Memory (i32) -> void;
    Elect = "elect" Convergent () -> i32;
    SetRegisters = "set_registers" Convergent (i32, bool) -> void;
    ClearSums = "clear_sums" Memory () -> void;
    SumF32 = "sum_f32" Memory (i32) -> f32;
    SumF64 = "sum_f64" Memory (i32) -> f64;
    WgmmaFence = "wgmma_fence" Convergent () -> void;
    Wgmma = "wgmma" Convergent (i64, i64, i32, bool, i32, i32) -> void;
    WgmmaCommit = "wgmma_commit" Convergent () -> void;
    WgmmaWait = "wgmma_wait" Convergent (i32) -> void;
    MmaF64 = "mma_f64" Convergent (i32, f64, f64, f64, f64, f64, f64) -> void;
    EnterGroupScope = "enter_group_scope" Memory () -> void;
    ItemLoop = "item_loop" Convergent (ptr, ptr) -> void;
    PrivateAllocate = "private_allocate" Memory (i64, i64) -> ptr;
    PrivateAddress = "private_address" None (ptr) -> ptr;
    PrivateRelease = "private_release" Memory (ptr) -> void;
    RelaxArithmetic = "relax_arithmetic" Memory () -> void;
    IsRelaxed = "is_relaxed" None () -> bool;
    ApproximateSin = "approximate_sin" None (f32) -> f32;
    ApproximateCos = "approximate_cos" None (f32) -> f32;
    ApproximateExp2 = "approximate_exp2" None (f32) -> f32;
    /// For targets.
    HasAccurateExp2 = "has_accurate_exp2" None () -> bool;
    ApproximateLog2 = "approximate_log2" None (f32) -> f32;
    ApproximateSqrt = "approximate_sqrt" None (f32) -> f32;
    ApproximateInverseSqrt = "approximate_inverse_sqrt" None (f32) -> f32;
    ApproximateDivide = "approximate_divide" None (f32, f32) -> f32;

    /// Marks where the host would run `cpuid`, or ask the operating system for the same.
    FeatureDetection = "feature_detection" Memory () -> void;
    /// Marks where the host would ask the standard library for a feature that a device lacks.
    FeatureQuery = "feature_query" Memory () -> void;
    /// Whether the kernel only prints formatted text and never reads it, so that the host can
    /// format its numbers.
    HostFormatsNumbers = "host_formats_numbers" None () -> bool;
    /// The address of the two words from which `HashMap`'s default hasher takes its keys.
    HashKeys = "hash_keys" Memory () -> ptr;
    /// Marks the start of formatting or parsing code.
    EnterText = "enter_text" Memory () -> void;
    /// Marks the end of formatting or parsing code.
    LeaveText = "leave_text" Memory () -> void;
    /// The address of the image's constants, and how many bytes they have before any bytecode.
    Bytecode = "bytecode" Memory (i64, i64) -> void;
    /// The value of the `f16` with these bits.
    HalfToFloat = "half_to_float" None (i16) -> f32;
    /// The bits of the nearest `f16`.
    FloatToHalf = "float_to_half" None (f32) -> i16;
    /// A piece of a panic message that is not yet resolved: its kind, and two operands.
    MessagePiece = "message_piece" Memory (i32, ptr, ptr) -> void;
    /// A panic at a `Location`, after the pieces of its message.
    Panic = "panic" Failure (ptr) -> void;
    /// A value to record for the failure that follows: its index in the failure record, and its
    /// bits.
    FailureValue = "failure_value" Memory (i32, i64) -> void;
    /// Fails at the site with this index.
    Fail = "fail" Failure (i32) -> void;
    /// A barrier at the site with this index, which fails the launch if some work-items do not
    /// reach it.
    CheckedBarrier = "checked_barrier" Convergent (i32) -> void;
    /// A [`Self::CheckedBarrier`] that all work-items must reach through this very call. Another
    /// call with the same site does not match it.
    GroupConvergence = "group_convergence" Convergent (i32) -> void;
    /// A convergence point of a sub-group, at the site with this index.
    SubGroupConvergence = "sub_group_convergence" Convergent (i32) -> void;
    /// Fails because another lane does, and leaves the failure record to that lane.
    FailSilently = "fail_silently" Failure () -> void;
    /// Marks the start of an iteration of a spin loop.
    Wait = "wait" Memory () -> void;
    /// A per-work-item area of at least this many bytes, through which calls pass the shadows of
    /// their arguments and results.
    CallShadows = "call_shadows" Memory (i64) -> ptr;
    /// The header of the calling scope's heap.
    HeapMemory = "heap_memory" None () -> ptr;
    /// The size of the calling scope's heap.
    HeapBytes = "heap_bytes" None () -> i64;
    /// Gives the calling scope's heap a shadow, and returns the offset from a block to its own.
    HeapShadow = "heap_shadow" None () -> i64;
    /// Zero in group scope, and otherwise one more than the work-item's position in its group.
    HeapOwner = "heap_owner" None () -> i64;
    /// The header of the group's heap, given the sizes of the heap and of its shadow.
    GroupHeap = "group_heap" None (i64, i64) -> ptr;
    /// The same for the work-item's heap.
    ItemHeap = "item_heap" None (i64, i64) -> ptr;
    /// The start of an inlined item loop.
    EnterItemScope = "enter_item_scope" Convergent () -> void;
    /// The end of an inlined item loop.
    LeaveItemScope = "leave_item_scope" Convergent () -> void;
    /// A [`Self::ReadOnlyAddress`] in its address space.
    BoundedAddress = "bounded_address" None (i64, i64) -> global;
    /// The word at this offset in the launch block.
    LaunchWord = "launch_word" None (i32) -> i64;

    /// For targets: the work-item's id in its group, in a constant dimension.
    HardwareLocalId = "hardware_local_id" None (i32) -> i32;
    /// For targets: the group's id in this part of the launch, in a constant dimension.
    HardwareGroupId = "hardware_group_id" None (i32) -> i32;
    /// For targets: the group's extent, in a constant dimension.
    HardwareGroupSize = "hardware_group_size" None (i32) -> i32;
    /// For targets: the parameter with this constant index.
    Parameter = "parameter" None (i32) -> i64;
    /// For targets: the specialised value with this constant index.
    SpecialisedConstant = "specialised_constant" None (i32) -> i32;
    /// Its operand, a parameter that the runtime may make a constant. It lasts until the workarounds have seen it.
    Specialisable = "specialisable" None (i64) -> i64;
    /// For targets: a barrier that the whole group reaches, which orders local and global memory in it.
    Barrier = "uniform_barrier" Convergent () -> void;
    /// For targets: how many lanes of the sub-group pass true.
    CountLanes = "count_lanes" Convergent (bool) -> i32;
    /// For targets that hide values: whether the driver is one that the opaque zeros of NVIDIA's workarounds are meant for.
    NeedsOpaqueZeros = "needs_opaque_zeros" None () -> bool;
    /// For targets with a voting barrier: a barrier that the whole group reaches, and that says whether any item passed true.
    VotingBarrier = "voting_barrier" Convergent (bool) -> bool;
    /// For CPUs: the work-item's lane in its packet.
    PacketLane = "packet_lane" None () -> i64;
    /// For CPUs: the packet's private memory.
    PacketMemory = "packet_memory" None () -> ptr;
    /// For CPUs: the start of work-group memory.
    GroupMemory = "group_memory" None () -> ptr;
    /// For CPUs: two words through which the packets of a work-group check that they are at the
    /// same barrier.
    DispatchMemory = "dispatch_memory" None () -> ptr;
}

impl Builtin {
    /// The builtin that `instruction` calls.
    pub(crate) fn called_by(instruction: Value<'_>) -> Option<Self> {
        instruction.callee()?.with_name(|name| Self::named(name.strip_prefix("sycl.")?))
    }

    /// Whether the result depends on the arguments and the work-item alone.
    pub(crate) fn is_pure(self) -> bool {
        self.effect() == Effect::None
    }

    /// Whether work-items must reach it together.
    pub(crate) fn is_convergent(self) -> bool {
        self.effect() == Effect::Convergent
    }

    /// Whether it is an operation of a sub-group, or says something about one.
    pub(crate) fn needs_sub_groups(self) -> bool {
        use Builtin::*;
        matches!(self, SubGroupWidth | SubGroupId | Lane | CountLanes | MatchByte)
            || matches!(self, Shuffle | ShuffleXor | ShuffleUp | Ballot | SubGroupBarrier)
            || self.needs_matrices()
    }

    /// Whether it is an operation on joint matrices.
    pub(crate) fn needs_matrices(self) -> bool {
        use Builtin::*;
        matches!(self, MatrixLoad | MatrixMultiplyAdd | MatrixWord | MatrixStore | MatrixStoreLocal)
    }

    pub(crate) fn declare(self, module: &Module) -> Value<'_> {
        if let Some(function) = module.function(self.symbol()) {
            return function;
        }
        let function = module.declare(self.symbol(), self.ty(module));
        let attributes: &[&str] = match self.effect() {
            Effect::None => &["memory", "speculatable", "willreturn", "nosync"],
            Effect::Memory => &["willreturn"],
            Effect::Convergent => &["convergent"],
            Effect::Failure => &["noreturn", "cold"],
        };
        attributes
            .iter()
            .chain(&["nounwind", "nomerge"])
            .for_each(|attribute| function.add_attribute(attribute));
        function
    }

    pub(crate) fn call<'m>(self, builder: &Builder<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let function = self.declare(builder.module());
        let in_space = |(&argument, parameter): (&Value<'m>, Value<'m>)| {
            if argument.ty().space() == parameter.ty().space() {
                return argument;
            }
            builder.cast(Opcode::AddrSpaceCast, argument, parameter.ty())
        };
        let arguments: Vec<_> = arguments.iter().zip(function.parameters()).map(in_space).collect();
        builder.call(function, &arguments)
    }

    pub(crate) fn is_called_in(self, module: &Module) -> bool {
        module.function(self.symbol()).is_some_and(Value::is_used)
    }

    /// Every call of this builtin, in the module's order, so that numbering them is repeatable.
    pub(crate) fn calls(self, module: &Module) -> Vec<Value<'_>> {
        let Some(function) = module.function(self.symbol()).filter(|function| function.is_used())
        else {
            return Vec::new();
        };
        let instructions = module.definitions().into_iter().flat_map(Value::instructions);
        instructions.filter(|instruction| instruction.callee() == Some(function)).collect()
    }
}
