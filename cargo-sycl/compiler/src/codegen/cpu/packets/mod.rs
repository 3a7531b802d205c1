//! Generates the image's [entry point](sycl_abi::table::cpu::Entry), which loops over work-groups and their packets.
//!
//! Barriers are implemented by loop fission. A *region* is the code from the kernel's entry, or from one barrier, up to
//! the barriers that may come next. Each region is cloned into a loop over the work-group's packets, and the [values
//! that are live across a barrier](live_values) are spilled or rematerialised. A failure returns from the entry point
//! at once, so nothing waits for a failed work-item.
//!
//! Needs the code of one packet, with only uniform barriers. Leaves no builtin.

mod live_values;
mod region;

use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::ENTRY_NAME;
use sycl_abi::table::cpu::{Groups, Header};

use self::live_values::LiveValues;
use self::region::{Packet, Regions};
use super::packet_layout::PacketLayout;
use super::variables::PacketMemory;
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::launch_word;
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Space, Value};
use crate::passes::legalise::MULTIPLY_HIGH;
use crate::passes::lower::{arguments, failure_record};
use crate::transform::demote::Slot;

/// Returns the image's header and its parameters.
pub(super) fn run(
    module: &Module,
    layout: PacketLayout,
    mut memory: PacketMemory,
    max_parameters: usize,
) -> (Header, Vec<u32>) {
    let source = builtin::kernel(module);
    let barriers = Builtin::Barrier.calls(module);
    barriers.iter().for_each(|&barrier| _ = barrier.start_block());
    let cfg = Cfg::of(source);
    let mut starts = vec![0];
    starts.extend(barriers.iter().filter_map(|barrier| cfg.number(barrier.block())));
    barriers.into_iter().for_each(Value::erase);

    source.set_name("");
    let entry = declare_entry(module);
    let live_values = LiveValues::plan(&cfg, &starts, entry, &mut memory);
    let header = Header {
        lanes: layout.lanes.into(),
        packet_bytes: memory.bytes(),
        has_barriers: (starts.len() > 1).into(),
        ..Header::default()
    };
    loop_over_groups(&mut Regions::new(&cfg, &starts, &live_values, entry), entry, layout, &header);
    source.erase();

    let [parameters, groups, local, _] = entry.parameters()[..] else { unreachable!() };
    let failed = Builder::at_end(failure_record::gather_failures(module, &entry.blocks()));
    failed.store(module.u64(1), failed.offset(groups, offset_of!(Groups, failed) as u64), 8);
    failed.ret(None);
    failure_record::skip_after_failed_input(module);
    let offsets = arguments::assign(module, max_parameters);

    let calls = entry.instructions();
    let start = Builder::at_start(entry.entry_block());
    let dispatch_memory = start.alloca(module.int(64), 8);
    for call in calls {
        let word = |base, offset: usize| {
            let index =
                call.operand(0).as_u64().expect("the operand of this builtin is a constant");
            start.load(module.int(64), start.offset(base, offset as u64 + 8 * index), 8)
        };
        call.replace_uses(match Builtin::called_by(call) {
            Some(Builtin::Parameter) => word(parameters, 0),
            Some(Builtin::GroupSize) => word(groups, offset_of!(Groups, size)),
            Some(Builtin::GroupMemory) => local,
            Some(Builtin::DispatchMemory) => dispatch_memory,
            _ if call.calls_prefix(MULTIPLY_HIGH) => multiply_high(call),
            _ => continue,
        });
    }
    (header, offsets)
}

fn declare_entry(module: &Module) -> Value<'_> {
    let ty = module.void().function(&[module.pointer(Space::Generic); 4]);
    let entry = module.declare(ENTRY_NAME, ty);
    (0..4).for_each(|parameter| entry.add_parameter_attribute(parameter, "noalias", 0));
    entry.add_attribute("nounwind");
    // Windows may overwrite what lies below the stack pointer.
    entry.add_attribute("noredzone");
    entry.add_string_attribute("no-builtins", "");
    entry.add_string_attribute("probe-stack", "inline-asm");
    entry.append_block();
    entry
}

fn loop_over_groups<'m>(
    regions: &mut Regions<'_, 'm>,
    entry: Value<'m>,
    layout: PacketLayout,
    header: &Header,
) {
    let module = entry.module();
    let [_, groups, _, private] = entry.parameters()[..] else { unreachable!() };
    let builder = Builder::at_end(entry.entry_block());
    let field =
        |offset: usize| builder.load(module.int(64), builder.offset(groups, offset as u64), 8);
    let first = [0, 8, 16].map(|axis| {
        let offset = launch_word(&builder, (offset_of!(LaunchHeader, group_offset) + axis) as u32);
        builder.binary(Opcode::Add, field(offset_of!(Groups, first) + axis), offset)
    });
    let end = builder.binary(Opcode::Add, first[0], field(offset_of!(Groups, count)));
    let extent = layout.extent(&builder);
    let (index, next) = (Slot::new(entry, module.int(64)), Slot::new(entry, module.int(32)));

    let group = Loop::open(entry.entry_block(), first[0]);
    let heads: Vec<_> = (0..regions.count()).map(|_| entry.append_block()).collect();
    let finished = entry.append_block();
    Builder::at_end(group.body).jump(heads[0]);
    for (region, &head) in heads.iter().enumerate() {
        let builder = Builder::at_end(head);
        let uniform = regions.load_uniform(region, &builder);
        index.store(&builder, module.u64(0));
        let plane = Loop::open(head, module.u64(0));
        let row = Loop::open(plane.body, module.u64(0));
        let packet_loop = Loop::open(row.body, module.u64(0));

        let builder = Builder::at_end(packet_loop.body);
        let number = index.load(&builder);
        index.store(&builder, builder.binary(Opcode::Add, number, module.u64(1)).with_nuw());
        let stride = module.int(8).array(header.packet_bytes * header.has_barriers);
        let packet = Packet {
            group_id: [group.counter, first[1], first[2]],
            local_id: [packet_loop.counter, row.counter, plane.counter],
            number: builder.resize(number, module.int(32)),
            memory: builder.element(stride, private, number),
        };
        let mut block = entry.append_block();
        let following = regions.copy(region, &builder, &packet, uniform, next, block);
        block = packet_loop.close(block, layout.lanes.into(), extent[0]);
        block = row.close(block, 1, extent[1]);
        block = plane.close(block, 1, extent[2]);

        let builder = Builder::at_end(block);
        let target = |region: usize| if region == 0 { finished } else { heads[region] };
        let cases = following.into_iter().map(|to| (module.u32(to as u32), target(to)));
        match &cases.collect::<Vec<_>>()[..] {
            [] => builder.unreachable(),
            [(_, default), others @ ..] => builder.switch(next.load(&builder), *default, others),
        }
    }
    Builder::at_end(group.close(finished, 1, end)).ret(None);
}

/// A counted loop that runs at least once.
struct Loop<'m> {
    body: Block<'m>,
    counter: Value<'m>,
}

impl<'m> Loop<'m> {
    /// Terminates the block `before` with a jump into the loop.
    fn open(before: Block<'m>, first: Value<'m>) -> Self {
        let body = before.function().append_block();
        Builder::at_end(before).jump(body);
        Self { body, counter: Builder::at_end(body).phi(first.ty(), &[(first, before)]) }
    }

    /// Makes the block `last` the latch, and returns the exit block.
    fn close(self, last: Block<'m>, step: u64, end: Value<'m>) -> Block<'m> {
        let (builder, after) = (Builder::at_end(last), last.function().append_block());
        let next = builder.binary(Opcode::Add, self.counter, end.ty().constant(step)).with_nuw();
        self.counter.add_incoming(next, last);
        builder.branch(builder.compare(IntPredicate::Ult, next, end), self.body, after);
        after
    }
}

fn multiply_high(call: Value<'_>) -> Value<'_> {
    let (builder, wide) = (Builder::before(call), call.module().int(128));
    let [a, b] = [0, 1].map(|index| builder.resize(call.operand(index), wide));
    let product = builder.binary(Opcode::Mul, a, b);
    builder.resize(builder.binary(Opcode::LShr, product, wide.constant(64u8)), call.ty())
}
