//! Compiles a kernel's [formatting and parsing code](crate::passes::kernel::text) to bytecode, and replaces it with a
//! small interpreter.
//!
//! Drivers inline every function. `core::fmt` or a date parser then amounts to tens of thousands of branches and memory
//! accesses, which take Vulkan's drivers minutes to compile, and CUDA's many seconds. Bytecode is data, and costs them
//! nothing.
//!
//! This is the last pass before the target's own, and leaves none of the markers around such code. Any [`region`] of
//! blocks can be interpreted: its values get [`registers`] in a private array, its instructions become [`bytecode`],
//! and the interpreter has one [handler](dispatch) for each distinct operation among them.

mod bytecode;
mod dispatch;
mod region;
mod registers;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;

use self::bytecode::Program;
use self::dispatch::RegisterFile;
use self::region::Region;
use self::registers::Registers;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::launch_word;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Builder, Machine, Module, Opcode, Space};
use crate::passes::kernel::text;
use crate::passes::legalise;
use crate::transform::demote;

/// Records that the bytecode will follow the first `used` bytes of the image's constants. Needs the launch words not
/// yet assigned to parameters.
pub(crate) fn reserve(module: &Module, used: usize) {
    let builder = Builder::before(builtin::kernel(module).entry_block().terminator());
    let constants = launch_word(&builder, offset_of!(LaunchHeader, constants) as u32);
    Builtin::Bytecode.call(&builder, &[constants, module.u64(used as u64)]);
}

/// Needs the bytecode's address [reserved](reserve). Interprets each region whose compile cost exceeds `max_compiled`,
/// and returns the bytes to append to the image's constants.
///
/// `has_spin_loop` is whether the kernel had [spin loops](crate::passes::lower::spin_loops) to lower.
pub(crate) fn run(
    module: &mut Module,
    machine: &Machine,
    workarounds: Workarounds,
    max_compiled: usize,
    has_spin_loop: bool,
) -> Result<Vec<u8>> {
    let mut scalar = module.clone();
    legalise::scalars(&mut scalar, machine, workarounds)?;
    scalar.run("function(lower-switch,unreachableblockelim)", Some(machine))?;
    let bytes = interpret_regions(&scalar, max_compiled, has_spin_loop);
    if !bytes.is_empty() {
        // In the CFG, each entry of an interpreter now reaches all of its exits, which breaks dominance.
        demote::run(builtin::kernel(&scalar));
        scalar.run("function(unreachableblockelim,mem2reg,dce)", Some(machine))?;
        *module = scalar;
    }
    text::unmark(module);
    Ok(bytes)
}

/// Replaces each region whose compile cost exceeds `max_compiled`.
fn interpret_regions(module: &Module, max_compiled: usize, has_spin_loop: bool) -> Vec<u8> {
    let [marker] = Builtin::Bytecode.calls(module)[..] else { return Vec::new() };
    let used = marker.operand(1).as_u64().expect("`reserve` gave a constant") as usize;
    let pointer = module.pointer(Space::Global);
    let constants = Builder::before(marker).cast(Opcode::IntToPtr, marker.operand(0), pointer);
    let (kernel, mut bytes) = (builtin::kernel(module), vec![0; used]);
    let regions = Region::all(kernel, has_spin_loop);
    for mut region in regions.into_iter().filter(|region| region.compile_cost() > max_compiled) {
        region.prepare();
        let cfg = Cfg::of(kernel);
        let registers = Registers::allocate(&cfg, &region);
        // A region that does not fit the bytecode format stays compiled.
        let Some(program) = Program::assemble(&cfg, &region, &registers, &mut bytes) else {
            continue;
        };
        let file = RegisterFile::new(kernel, registers.count());
        connect_live_values(&cfg, &region, &registers, file);
        dispatch::emit(&program, constants, file);
        region.erase();
    }
    bytes.split_off(used)
}

/// Makes the compiled code write the region's live-in values to their registers, and read its live-out values from
/// theirs.
fn connect_live_values<'m>(
    cfg: &Cfg<'m>,
    region: &Region<'m>,
    registers: &Registers<'m>,
    file: RegisterFile<'m>,
) {
    let compiled = cfg.blocks.iter().filter(|&&block| !region.has(block));
    // A phi that lists a block twice must have the same value for both.
    let mut reads = HashMap::new();
    for instruction in compiled.flat_map(|block| block.instructions()).collect::<Vec<_>>() {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            let Some(number) = registers.of(operand).filter(|_| region.defines(operand)) else {
                continue;
            };
            let position = match instruction.opcode() {
                Opcode::Phi => instruction.incoming()[index].1.terminator(),
                _ => instruction,
            };
            let read = reads.entry((position, operand)).or_insert_with(|| {
                let builder = Builder::before(position);
                let word = file.read(&builder, operand.module().u32(number));
                dispatch::from_word(&builder, word, operand.ty())
            });
            instruction.set_operand(index, *read);
        }
    }
    for &(value, number) in registers.assigned().iter().filter(|it| !region.defines(it.0)) {
        let builder = Builder::after(value);
        file.write(&builder, value.module().u32(number), dispatch::to_word(&builder, value));
    }
}
