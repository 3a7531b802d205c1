//! Lowers each panic to a failure site, whose message the host formats, and the run-time values for
//! that message.
//!
//! A panic is first [recognised](recognise) where it calls into `core`, and becomes a sequence of
//! message pieces that ends in [`Builtin::Panic`]. After inlining, [`lower`] expands the pieces one
//! level at a time: a template into literals and arguments, a reference into its target, a `dyn
//! Debug` into its method. SROA runs between levels to expose the next one's operands. A piece that
//! stays unknown prints as `_`.

mod entry_points;
mod formatter;
mod template;

use std::collections::HashSet;

use sycl_abi::failure::{
    ABORTED, DIVERGENT_BARRIER, DIVERGENT_COLLECTIVE, Piece, RECORD_VALUES, Site, SourceLocation,
};

pub(crate) use self::entry_points::{recognise, recognise_fast_fail};
use self::formatter::{Formatter, Subject};
use self::template::Part;
use crate::diagnostic::{Frame, Result};
use crate::ir::builtin::Builtin;
use crate::ir::linking;
use crate::ir::sites::Sites;
use crate::llvm::{Block, Builder, Module, Opcode, Space, Value, ValueKind};
use crate::symbol;

/// The first operand of a [`Builtin::MessagePiece`], which says what the other two are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The two words of a `fmt::Arguments`.
    Arguments,
    /// The address and the length of a `str`.
    Text,
    /// The address of a value and the function that formats it, with `#` or without.
    Argument { alternate: bool },
    /// Unused: the piece is resolved, and has this index among the known pieces.
    Known(usize),
}

impl Kind {
    const UNRESOLVED: [Self; 4] = [
        Self::Arguments,
        Self::Text,
        Self::Argument { alternate: false },
        Self::Argument { alternate: true },
    ];

    fn of(piece: Value<'_>) -> Self {
        let number = piece.operand(0).as_u64().expect("pieces are never merged") as usize;
        Self::UNRESOLVED
            .get(number)
            .copied()
            .unwrap_or_else(|| Self::Known(number - Self::UNRESOLVED.len()))
    }

    fn emit<'m>(self, builder: &Builder<'m>, first: Value<'m>, second: Value<'m>) {
        let number = match self {
            Self::Known(index) => Self::UNRESOLVED.len() + index,
            unresolved => Self::UNRESOLVED
                .iter()
                .position(|&kind| kind == unresolved)
                .expect("all are listed"),
        };
        let module = builder.module();
        let second = builder.cast(Opcode::IntToPtr, second, module.pointer(Space::Generic));
        Builtin::MessagePiece.call(builder, &[module.u32(number as u32), first, second]);
    }
}

/// Panics with `message` just before `instruction`.
pub(crate) fn insert(instruction: Value<'_>, message: &str) {
    let (builder, module) = (Builder::before(instruction), instruction.module());
    let text = module.add_constant(module.int(8).array(0).zero(), message.as_bytes());
    Kind::Text.emit(&builder, text, module.u64(message.len() as u64));
    Builtin::Panic.call(&builder, &[module.pointer(Space::Generic).zero()]);
}

/// Leaves no message piece, panic or barrier with a `Location` in the functions that remain after
/// inlining.
pub(crate) fn lower(program: &mut Module, entries: &[&str], sites: &mut Sites) -> Result<()> {
    let mut known = Vec::new();
    loop {
        let mut progress = false;
        for function in live_functions(program, entries) {
            function.blocks().into_iter().for_each(|block| progress |= separate_panics(block));
            for piece in function.instructions() {
                if Builtin::called_by(piece) == Some(Builtin::MessagePiece)
                    && expand(piece, &mut known).is_some()
                {
                    piece.erase();
                    progress = true;
                }
            }
        }
        if !progress {
            break;
        }
        program.run("function(sroa,early-cse)", None)?;
    }
    for block in live_functions(program, entries).into_iter().flat_map(Value::blocks) {
        make_sites(block, &known, sites);
    }
    Ok(program
        .run("function(sroa,early-cse,adce,simplifycfg<no-speculate-blocks>),globaldce", None)?)
}

/// The imported functions that the entries still refer to. The others only have callers that are
/// not yet imported, and must keep their panics until they are inlined into those.
fn live_functions<'m>(program: &'m Module, entries: &[&str]) -> Vec<Value<'m>> {
    let mut pending: Vec<_> = entries.iter().filter_map(|entry| program.function(entry)).collect();
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    let mut functions = Vec::new();
    while let Some(value) = pending.pop() {
        let next = match value.kind() {
            ValueKind::Function if !value.is_declaration() && linking::is_imported(value) => {
                functions.push(value);
                value.instructions().into_iter().flat_map(Value::operands).collect()
            }
            ValueKind::GlobalVariable | ValueKind::Aggregate | ValueKind::Expression => {
                value.operands()
            }
            _ => Vec::new(),
        };
        pending.extend(next.into_iter().filter(|&next| next.is_constant() && seen.insert(next)));
    }
    functions
}

/// Tail-duplicates a panicking block with phis into each predecessor. The standard library is
/// optimised, so several of its panics may share one call.
fn separate_panics(block: Block<'_>) -> bool {
    let (phis, predecessors) = (block.phis(), block.predecessors());
    let panics = || {
        block
            .instructions()
            .into_iter()
            .any(|call| Builtin::called_by(call) == Some(Builtin::Panic))
    };
    if phis.is_empty() || !block.successors().is_empty() || !panics() {
        return false;
    }
    for predecessor in predecessors {
        let incoming =
            |phi: &Value<'_>| phi.incoming().iter().position(|&(_, from)| from == predecessor);
        let mut copies: Vec<_> =
            phis.iter().filter_map(|phi| Some((*phi, phi.operand(incoming(phi)?)))).collect();
        let own = block.function().append_block();
        let builder = Builder::at_end(own);
        for instruction in block.instructions().into_iter().skip(phis.len()) {
            let copy = builder.copy(instruction);
            copies.iter().for_each(|&(old, new)| copy.replace_operand(old, new));
            copies.push((instruction, copy));
        }
        predecessor.redirect(block, own);
    }
    block.instructions().into_iter().rev().for_each(Value::erase);
    Builder::at_end(block).unreachable();
    true
}

/// Inserts before `piece` the pieces that it expands to, if its operands are constant enough yet.
fn expand(piece: Value<'_>, known: &mut Vec<Piece>) -> Option<()> {
    let (builder, first, second) = (Builder::before(piece), piece.operand(1), piece.operand(2));
    let pointer = piece.module().pointer(Space::Generic);
    let word = |base, index: u64| builder.load(pointer, builder.offset(base, 8 * index), 8);
    let mut emit_known = |piece| {
        Kind::Known(known.len()).emit(&builder, pointer.zero(), pointer.zero());
        known.push(piece);
    };
    match Kind::of(piece) {
        Kind::Known(_) => return None,
        Kind::Text => emit_known(Piece::Text(constant_text(first, as_integer(second)?)?)),
        // An odd second word is twice the length of a plain string, plus one.
        Kind::Arguments if as_integer(second).is_some_and(|bits| bits & 1 == 1) => {
            emit_known(Piece::Text(constant_text(first, as_integer(second)? >> 1)?));
        }
        Kind::Arguments if second.opcode() == Opcode::IntToPtr && second.is_instruction() => {
            return None;
        }
        Kind::Arguments => {
            for part in template::parse(&constant_bytes(first)?)? {
                match part {
                    Part::Literal(text) => emit_known(Piece::Text(text)),
                    Part::Argument { index, alternate } => {
                        let [value, formatter] =
                            [0, 1].map(|field| word(second, 2 * index + field));
                        Kind::Argument { alternate }.emit(&builder, value, formatter);
                    }
                }
            }
        }
        Kind::Argument { alternate } => {
            let function =
                Some(second).filter(|function| function.kind() == ValueKind::Function)?;
            let formatter = Formatter::named(&symbol::demangle(&function.name()), alternate)?;
            // The innermost reference to an unsized value is a wide pointer.
            let wide = matches!(formatter.subject, Subject::Text { .. } | Subject::Dynamic);
            let thin = formatter.references.checked_sub(usize::from(wide))?;
            let value = (0..thin).fold(first, |reference, _| word(reference, 0));
            match formatter.subject {
                Subject::Arguments => {
                    Kind::Arguments.emit(&builder, word(value, 0), word(value, 1))
                }
                Subject::Dynamic => {
                    const FIRST_METHOD: u64 = 3;
                    let method = word(word(value, 1), FIRST_METHOD);
                    Kind::Argument { alternate }.emit(&builder, word(value, 0), method);
                }
                Subject::Text { quote } => {
                    emit_known(Piece::Text(quote.into()));
                    Kind::Text.emit(&builder, word(value, 0), word(value, 1));
                    emit_known(Piece::Text(quote.into()));
                }
                Subject::Primitive(primitive) => {
                    emit_known(Piece::Value(primitive, formatter.style));
                    let module = piece.module();
                    for index in 0..primitive.bits().div_ceil(64) {
                        let part = builder.offset(value, 8 * u64::from(index));
                        let bits = builder.load(module.int(primitive.bits().min(64)), part, 1);
                        Builtin::FailureValue
                            .call(&builder, &[module.u32(0), builder.resize(bits, module.int(64))]);
                    }
                }
            }
        }
    }
    Some(())
}

fn make_sites(block: Block<'_>, known: &[Piece], sites: &mut Sites) {
    let (mut message, mut values) = (Vec::new(), 0);
    for call in block.instructions() {
        let module = call.module();
        let mut replace = |builtin: Builtin, message| {
            let site = sites.add(Site { location: location_of(call), message });
            builtin.call(&Builder::before(call), &[module.u32(site)]);
        };
        match Builtin::called_by(call) {
            Some(Builtin::MessagePiece) => message.push(match Kind::of(call) {
                Kind::Known(index) => known[index].clone(),
                _ => Piece::Text("_".into()),
            }),
            Some(Builtin::FailureValue) if values < RECORD_VALUES as u32 => {
                call.set_operand(0, module.u32(values));
                values += 1;
                continue;
            }
            Some(Builtin::FailureValue) => {}
            Some(Builtin::Panic) if message.is_empty() => replace(Builtin::Fail, text(ABORTED)),
            Some(Builtin::Panic) => replace(Builtin::Fail, std::mem::take(&mut message)),
            Some(Builtin::LocatedBarrier) => {
                replace(Builtin::CheckedBarrier, text(DIVERGENT_BARRIER))
            }
            Some(Builtin::LocatedGroupConvergence) => {
                replace(Builtin::GroupConvergence, text(DIVERGENT_COLLECTIVE))
            }
            Some(Builtin::LocatedSubGroupConvergence) => {
                replace(Builtin::SubGroupConvergence, text(DIVERGENT_COLLECTIVE))
            }
            _ => continue,
        }
        call.erase();
    }
}

fn text(text: &str) -> Vec<Piece> {
    vec![Piece::Text(text.into())]
}

/// The `Location` argument of `call` or, if that is not a constant, the innermost line of user
/// code.
fn location_of(call: Value<'_>) -> Option<SourceLocation> {
    constant_location(call.operand(0)).or_else(|| Frame::innermost_user_location(call))
}

/// The `Location` that `pointer` points to, if it is a constant of that form.
pub(super) fn constant_location(pointer: Value<'_>) -> Option<SourceLocation> {
    let (global, offset) = pointer.base_and_offset();
    let data = Some(global)
        .filter(|global| global.is_immutable() && offset == 0)?
        .initializer()?
        .data()?;
    let &[(0, file, 0)] = &data.addresses[..] else { return None };
    let field = |at: usize| Some(u32::from_le_bytes(*data.bytes.get(at..)?.first_chunk()?));
    Some(SourceLocation {
        file: constant_text(file, field(8)?.into())?,
        line: field(16)?,
        column: field(20)?,
    })
}

fn as_integer(pointer: Value<'_>) -> Option<u64> {
    match pointer.opcode() {
        Opcode::IntToPtr => pointer.operand(0).as_u64(),
        _ => (pointer.kind() == ValueKind::Zero).then_some(0),
    }
}

/// The bytes from `pointer` to the end of the constant that it points into.
fn constant_bytes(pointer: Value<'_>) -> Option<Vec<u8>> {
    let (global, offset) = pointer.base_and_offset();
    let data = Some(global).filter(|global| global.is_immutable())?.initializer()?.data()?;
    Some(data.bytes.get(usize::try_from(offset).ok()?..)?.to_vec())
}

fn constant_text(pointer: Value<'_>, len: u64) -> Option<String> {
    let bytes = if len == 0 { Vec::new() } else { constant_bytes(pointer)? };
    Some(String::from_utf8_lossy(bytes.get(..len as usize)?).into_owned())
}
