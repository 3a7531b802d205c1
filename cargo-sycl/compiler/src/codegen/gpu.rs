//! The pipeline that all GPU targets share: optimise, lower, and then the target's own [`Gpu::emit`].
//!
//! All use the data layout and cost model of LLVM's NVPTX machine, so a variant is optimised once. Consecutive targets
//! with equal [`Options`] also share its lowering.

use sycl_abi::features::DeviceFeatures;
use sycl_abi::table::{Constants, Image, ImageFormat};

use super::{Compiled, PreparedVariant, StageCache, Target};
use crate::analysis::specialisable::{self, Integer};
use crate::diagnostic::Result;
use crate::ir::capabilities::{Capabilities, NativeOps};
use crate::ir::local_memory::Layout;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module};
use crate::passes::kernel::text;
use crate::passes::legalise::interpreter;
use crate::passes::lower::failures::BarrierForm;
use crate::passes::lower::{
    arguments, constants, convergence, emulate, failures, specialisation, spin_loops, sub_groups,
};
use crate::passes::optimise::gpu::{self as optimise, Demands, VariantKind};

/// A target whose driver runs a thread for each work-item. Each is a [`Target`].
pub(super) trait Gpu {
    const FORMAT: ImageFormat;
    /// The file extension of its images.
    const EXTENSION: &str;
    /// Whether the runtime may make parameters constants in its images. If so, its kernels call `Specialisable`.
    const IS_SPECIALISABLE: bool = false;

    /// See [`Target::capabilities`].
    fn capabilities(&self) -> Capabilities;

    /// See [`Target::workarounds`].
    fn workarounds(&self) -> Workarounds;

    /// How many 64-bit parameters the optimised `module` may have. Its other arguments are read from memory.
    fn max_parameters(&self, _module: &Module) -> usize {
        Self::FORMAT.max_parameters()
    }

    /// Legalises the kernel and generates its code.
    ///
    /// Memory safety needs the code to do each of the [critical loads](crate::analysis::racing_loads::critical_loads)
    /// exactly once, so they must be made volatile or atomic after legalising. An atomic operation need reach only the
    /// device, or only the work-group if it has [that scope](crate::ir::builtin::WORK_GROUP_SYNCSCOPE).
    fn emit(&self, kernel: Kernel<'_>) -> Result<Code>;
}

/// A lowered kernel.
pub(super) struct Kernel<'a> {
    /// Has one definition, [`kernel`](crate::ir::builtin::kernel), a `void ()` function that ends only by returning. Its
    /// one global is [`LOCAL_MEMORY`](crate::ir::builtin::LOCAL_MEMORY), its `alloca`s are of constant size and in the
    /// entry block, and it reaches device memory by `inttoptr`. Beside LLVM's intrinsics, it may call these builtins:
    ///
    /// - those that are marked "for targets", the `Approximate` functions and the `half` conversions;
    /// - `Lane`, `Shuffle`, `Ballot` and `SubGroupBarrier`;
    /// - `SubGroupId` and `SubGroupWidth`, unless the width is fixed;
    /// - those for the target's [`NativeOps`], its matrix units and `sm_90a`.
    pub(super) module: Module,
    pub(super) parameters: usize,
    /// NVPTX's, whose data layout the module has.
    pub(super) machine: &'a Machine,
    pub(super) workarounds: Workarounds,
    /// To be called after each named stage, to verify the module and dump it if asked.
    pub(super) done: &'a dyn Fn(&str, &Module) -> Result<()>,
}

/// A target's output: the image's code, and the device features that it needs.
pub(super) struct Code {
    pub(super) bytes: Vec<u8>,
    pub(super) needs: DeviceFeatures,
}

impl<T: Gpu> Target for T {
    fn format(&self) -> ImageFormat {
        T::FORMAT
    }

    fn capabilities(&self) -> Capabilities {
        Gpu::capabilities(self)
    }

    fn workarounds(&self) -> Workarounds {
        Gpu::workarounds(self)
    }

    fn compile(
        &self,
        variant: &PreparedVariant<'_>,
        workarounds: Workarounds,
        cache: &mut StageCache,
    ) -> Result<Compiled> {
        let optimised = match &mut cache.gpu {
            Some(optimised) => optimised,
            none => none.insert(Optimised::of(variant)?),
        };
        let (format, capabilities) = (T::FORMAT, Gpu::capabilities(self));
        let max_text =
            capabilities.max_compiled_text.filter(|_| text::is_marked(&optimised.module));
        let options = Options {
            native_ops: capabilities.native_ops,
            max_parameters: self.max_parameters(&optimised.module),
            may_interpret: max_text.is_some(),
            hide_unwritten_memory: workarounds.contains(Workarounds::HIDE_UNWRITTEN_LOCAL_MEMORY),
            vary_polled_addresses: workarounds.contains(Workarounds::VARY_POLLED_ADDRESSES),
        };
        let Lowered { mut module, parameters, has_spin_loop } =
            optimised.lowered(variant, format, options)?;

        let (machine, done) =
            (&optimised.machine, &|stage: &str, module: &_| variant.done(format, stage, module));
        let mut constants = optimised.constants.clone();
        if let Some(max_text) = max_text {
            let bytecode =
                interpreter::run(&mut module, machine, workarounds, max_text, has_spin_loop)?;
            constants.parts.push(bytecode.into());
            done("interpreter", &module)?;
        }
        let specialisable = match T::IS_SPECIALISABLE {
            true => specialisation::run(&module, &parameters, &optimised.specialisable),
            false => Vec::new(),
        };
        let kernel = Kernel { module, parameters: parameters.len(), machine, workarounds, done };
        let Code { bytes: code, needs } = self.emit(kernel)?;
        variant
            .stages
            .write(&format!("{}-{format}.{}", variant.name, T::EXTENSION), || code.clone())?;
        Ok(Compiled {
            image: Image {
                format,
                code,
                needs,
                parameters,
                specialisable,
                constants,
                coarsening: optimised.demands.coarsening,
            },
            can_fail: failures::can_fail(&optimised.module, optimised.form),
            layout: optimised.layout,
            demands: Some(optimised.demands.clone()),
            is_dispatch_loop: optimised.is_dispatch_loop,
        })
    }
}

/// A variant after the stages that are the same for every GPU.
pub(super) struct Optimised {
    module: Module,
    machine: Machine,
    layout: Layout,
    demands: Demands,
    specialisable: Vec<Integer>,
    constants: Constants,
    form: BarrierForm,
    is_dispatch_loop: bool,
    last_lowered: Option<(Options, Lowered)>,
}

/// Everything about a target that lowering depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Options {
    native_ops: NativeOps,
    max_parameters: usize,
    may_interpret: bool,
    hide_unwritten_memory: bool,
    vary_polled_addresses: bool,
}

#[derive(Clone)]
struct Lowered {
    module: Module,
    /// Each parameter's offset in the launch block.
    parameters: Vec<u32>,
    has_spin_loop: bool,
}

impl Optimised {
    fn of(variant: &PreparedVariant<'_>) -> Result<Self> {
        let (mut module, machine, mut layout) =
            (variant.narrow.clone(), Machine::nvptx()?, variant.layout);
        let kind = if variant.is_guarded {
            VariantKind::Guarded(variant.group_size)
        } else {
            VariantKind::General
        };
        let demands = optimise::run(&mut module, &machine, layout, kind, variant.tuning)?;
        arguments::split(&mut module)?;
        let specialisable = specialisable::of(&module);
        let constants = constants::run(&mut module)?;
        spin_loops::mark(&mut module)?;
        let lanes_may_diverge = convergence::run(&mut module)?;
        let form = BarrierForm::of(&module);
        failures::reserve(&module, form, &mut layout);
        variant.stages.done(&format!("{}-optimise", variant.name), &module)?;
        Ok(Self {
            module,
            machine,
            layout,
            demands,
            specialisable,
            constants,
            form,
            is_dispatch_loop: lanes_may_diverge || form == BarrierForm::Divergent,
            last_lowered: None,
        })
    }

    fn lowered(
        &mut self,
        variant: &PreparedVariant<'_>,
        format: ImageFormat,
        options: Options,
    ) -> Result<Lowered> {
        if let Some((_, lowered)) = self.last_lowered.as_ref().filter(|(last, _)| *last == options)
        {
            return Ok(lowered.clone());
        }
        let lowered = self.lower(options)?;
        variant.done(format, "failures", &lowered.module)?;
        Ok(self.last_lowered.insert((options, lowered)).1.clone())
    }

    fn lower(&self, options: Options) -> Result<Lowered> {
        let (mut module, Options { native_ops, hide_unwritten_memory, .. }) =
            (self.module.clone(), options);
        let voting_barrier = native_ops.voting_barrier;
        failures::run(
            &mut module,
            self.form,
            failures::Options { voting_barrier, hide_unwritten_memory },
        )?;
        emulate::run(&mut module, native_ops)?;
        sub_groups::run(&mut module, &self.machine, native_ops)?;
        let has_spin_loop = spin_loops::any_spins(&module);
        spin_loops::lower(&mut module, options.vary_polled_addresses)?;
        match options.may_interpret {
            true => interpreter::reserve(&module, self.constants.len()),
            false => text::unmark(&module),
        }
        let parameters = arguments::assign(&module, options.max_parameters);
        optimise::tidy(&mut module, &self.machine)?;
        Ok(Lowered { module, parameters, has_spin_loop })
    }
}
