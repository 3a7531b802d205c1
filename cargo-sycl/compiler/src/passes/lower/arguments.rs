//! Turns a kernel's arguments into 64-bit parameters, one for each word of the launch block that it reads.
//!
//! [`split`] runs after the optimiser, when unrolling has made most offsets constant. [`assign`] runs for each target,
//! which limits the number of parameters. Words that do not fit are loaded from a copy in device memory.

use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::ENTRY_NAME;

use crate::analysis::origin::argument_offset;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::{global_address, launch_word};
use crate::llvm::{Builder, Linkage, Module, Opcode, TypeKind, Value};

fn spilled_arguments<'m>(builder: &Builder<'m>) -> Value<'m> {
    global_address(builder, launch_word(builder, LaunchHeader::ARGUMENTS))
}

/// Leaves a kernel with no parameter, in which loads of arguments at constant offsets are [`Builtin::LaunchWord`]s.
pub(crate) fn split(module: &mut Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    for load in kernel.instructions() {
        if let Some(value) = argument_offset(load).and_then(|offset| from_words(load, offset)) {
            load.replace(value);
        }
    }
    // With these attributes, inlining would add assumptions about the arguments' memory.
    ["noalias", "align", "dereferenceable"]
        .into_iter()
        .for_each(|name| kernel.remove_parameter_attribute(0, name));
    kernel.set_name("");
    kernel.set_linkage(Linkage::Internal);
    kernel.add_attribute("alwaysinline");
    let outer = module.declare(ENTRY_NAME, module.void().function(&[]));
    outer.add_attribute("convergent");
    outer.add_attribute("nounwind");
    outer.add_string_attribute("no-builtins", "");
    let builder = Builder::at_end(outer.append_block());
    builder.call(kernel, &[spilled_arguments(&builder)]);
    builder.ret(None);
    drop(builder);
    Ok(module.run("always-inline,function(adce),globaldce", None)?)
}

/// The value that `load` reads at `offset` in the arguments, assembled from launch words.
fn from_words(load: Value<'_>, offset: u32) -> Option<Value<'_>> {
    let (builder, module, ty) = (Builder::before(load), load.module(), load.ty());
    let opcode = match ty.kind() {
        TypeKind::Pointer(_) => Opcode::IntToPtr,
        TypeKind::Vector(element, _) if element.space().is_none() => Opcode::BitCast,
        TypeKind::Int(_) | TypeKind::Float(_) => Opcode::BitCast,
        _ => return None,
    };
    let (start, skipped) = (offset / 8 * 8, offset % 8);
    let words = (skipped + ty.store_size() as u32).div_ceil(8);
    let wide = module.int(64 * words);
    let mut bits = wide.zero();
    for index in 0..words {
        let word =
            builder.resize(launch_word(&builder, LaunchHeader::SIZE + start + 8 * index), wide);
        bits = builder.binary(
            Opcode::Or,
            bits,
            builder.binary(Opcode::Shl, word, wide.constant(64 * index)),
        );
    }
    let bits = builder.binary(Opcode::LShr, bits, wide.constant(8 * skipped));
    Some(builder.cast(opcode, builder.resize(bits, module.int(ty.bits())), ty))
}

/// Replaces launch words with at most `max_parameters` parameters. Returns each parameter's offset in the launch block.
pub(crate) fn assign(module: &Module, max_parameters: usize) -> Vec<u32> {
    let offset =
        |call: Value<'_>| call.operand(0).as_u64().expect("launch words are never merged") as u32;
    let mut offsets: Vec<_> = Builtin::LaunchWord.calls(module).into_iter().map(offset).collect();
    offsets.sort_unstable();
    offsets.dedup();
    assert!(
        offsets.first().is_none_or(|&first| first == 0),
        "opaque zeros come from the first word"
    );

    if offsets.len() > max_parameters {
        // The header is not in the copy. Its offsets sort first, so it stays in parameters.
        if let Err(place) = offsets.binary_search(&LaunchHeader::ARGUMENTS) {
            offsets.insert(place, LaunchHeader::ARGUMENTS);
        }
        offsets.truncate(max_parameters);
        for call in Builtin::LaunchWord
            .calls(module)
            .into_iter()
            .filter(|&call| !offsets.contains(&offset(call)))
        {
            let builder = Builder::before(call);
            let address = builder
                .offset(spilled_arguments(&builder), (offset(call) - LaunchHeader::SIZE).into());
            let word = builder.load(call.ty(), address, 8);
            word.set_metadata("invariant.load", &[]);
            call.replace(word);
        }
    }
    for call in Builtin::LaunchWord.calls(module) {
        let index = offsets.binary_search(&offset(call)).expect("the others are loads now");
        call.replace(Builtin::Parameter.call(&Builder::before(call), &[module.u32(index as u32)]));
    }
    offsets
}
