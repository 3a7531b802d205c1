//! Folds run-time CPU feature detection, which finds no features on a device.
//!
//! Crates cache the result in a static. Loads of such a cache are replaced with its initial value
//! and stores are deleted, so the detection runs every time and folds. Any other mutable static is
//! left to be rejected, since folding a real counter would silently give wrong results.

use std::collections::HashSet;

use super::{comes_from, written_in};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::ir::linking::is_imported;
use crate::llvm::{Builder, Module, Opcode, Ordering, Value, ValueKind};
use crate::symbol;

/// The constant result of a query that `is_x86_feature_detected!` or its like makes of the standard library.
///
/// F16C is reported as present, since devices have its conversions. That keeps the `half` crate off
/// its slow portable path. AArch64's FP16 also has arithmetic on vectors, so only `half` is told of it.
pub(super) fn fold_query(call: Value<'_>) -> Option<Expr<'_>> {
    const F16C: &str = "__is_feature_detected4f16c";
    const FP16: &str = "__is_feature_detected4fp16";
    const QUERIES: [&str; 4] =
        ["__is_feature_detected", "6detect9check_for", "5cache4test", "21detect_and_initialize"];
    let is_query = |symbol: &str| {
        symbol.contains("10std_detect") && QUERIES.iter().any(|part| symbol.contains(part))
    };
    let callee = call.callee().filter(|callee| callee.with_name(is_query))?;
    call.ty().int_bits()?;
    let none = Expr::before(call, call.ty().zero());
    let asks_for = |name| callee.with_name(|it| it.contains(name)) || comes_from(call, name);
    if asks_for(F16C) || asks_for(FP16) && written_in(call).is_some_and(|name| name == "half") {
        return Some(!none);
    }
    Builtin::FeatureQuery.call(&Builder::before(call), &[]);
    Some(none)
}

/// Answers "none" to each call that asks the operating system for the processor's features, as programs must on
/// AArch64. Needs calls inlined, so that its question is a constant. Returns whether there was any.
pub(super) fn answer_system_queries(program: &Module) -> bool {
    /// Linux's `AT_HWCAP`, and `AT_HWCAP2` to `AT_HWCAP4`.
    const CAPABILITIES: [u64; 4] = [16, 26, 29, 30];
    let functions = ["getauxval", "sysctlbyname"].map(|name| program.function(name));
    let mut changed = false;
    for call in functions.into_iter().flatten().flat_map(Value::calls) {
        let builder = Builder::before(call);
        match call.arguments()[..] {
            _ if !is_imported(call.block().function()) => continue,
            [key] if key.as_u64().is_some_and(|key| CAPABILITIES.contains(&key)) => {}
            [key, answer, size, ..] if names_apple_feature(key) && !answer.is_constant() => {
                builder.fill_with_zeros((answer, 1), builder.load(program.int(64), size, 8));
            }
            _ => continue,
        }
        Builtin::FeatureDetection.call(&builder, &[]);
        call.replace(call.ty().zero());
        changed = true;
    }
    changed
}

fn names_apple_feature(key: Value<'_>) -> bool {
    let is_constant = key.kind() == ValueKind::GlobalVariable && key.is_immutable();
    let text = is_constant.then(|| key.initializer()?.data()).flatten();
    text.is_some_and(|text| text.bytes.starts_with(b"hw.optional."))
}

/// The calls that mark where the host would detect a feature.
pub(super) fn markers(program: &Module) -> Vec<Value<'_>> {
    [Builtin::FeatureDetection.calls(program), Builtin::FeatureQuery.calls(program)].concat()
}

/// Leaves no [marker](markers) and no access to a cache. Records the caches in `known`,
/// since code that is imported later may only read them. Returns whether there was any access.
pub(super) fn fold_caches(program: &Module, known: &mut HashSet<String>) -> bool {
    let mut changed = false;
    for global in program.globals().into_iter().filter(|global| !global.is_immutable()) {
        let (Some(initial), Some(accesses)) = (global.initializer(), relaxed_accesses(global))
        else {
            continue;
        };
        let name = global.name();
        if accesses.is_empty() || !(known.contains(&name) || is_cache(global, &accesses)) {
            continue;
        }
        known.insert(name);
        for access in accesses {
            if access.opcode() == Opcode::Store {
                access.erase();
            } else if let Some(value) = initial_value(initial, access) {
                access.replace(value);
            } else {
                continue;
            }
            changed = true;
        }
    }
    markers(program).into_iter().for_each(Value::erase);
    changed
}

/// The accesses of `address` in imported code, if they are all relaxed loads and stores.
fn relaxed_accesses(address: Value<'_>) -> Option<Vec<Value<'_>>> {
    let mut accesses = Vec::new();
    for user in address.users() {
        if !user.is_instruction() {
            if user.opcode() != Opcode::GetElementPtr {
                return None;
            }
            accesses.extend(relaxed_accesses(user)?);
        } else if is_imported(user.block().function()) {
            let is_relaxed = matches!(user.opcode(), Opcode::Load | Opcode::Store)
                && user.ordering() == Some(Ordering::Relaxed);
            accesses
                .push((is_relaxed && user.accessed_pointer() == Some(address)).then_some(user)?);
        }
    }
    Some(accesses)
}

fn is_cache<'m>(global: Value<'m>, accesses: &[Value<'m>]) -> bool {
    let (stores, loads): (Vec<_>, Vec<_>) =
        accesses.iter().partition(|access| access.opcode() == Opcode::Store);
    // The standard library's cache has no store left, since `fold_query` removed the call that
    // writes it.
    let is_standard = global.with_name(|name| name.contains("10std_detect6detect5cache5CACHE"));
    let is_detected =
        |&store: &Value<'m>| follows_detection(global, store, &loads) && !depends_on(store, &loads);
    is_standard
        || is_resolver_pointer(global)
        || !stores.is_empty() && stores.iter().all(is_detected)
}

/// Whether `global` is initialised to a function that uses it, like an ifunc's resolver.
fn is_resolver_pointer(global: Value<'_>) -> bool {
    let data = global.initializer().and_then(Value::data).unwrap_or_default();
    let [(0, function, 0)] = data.addresses[..] else { return false };
    global
        .users()
        .into_iter()
        .any(|user| user.is_instruction() && user.block().function() == function)
}

/// Whether `store` is dominated by a detection whose result it may cache.
///
/// Many crates query the standard library at each call, so such a query dominates whatever the kernel
/// does next. It counts only if it is made by the crate of `global`, after one of the `loads`.
fn follows_detection<'m>(global: Value<'m>, store: Value<'m>, loads: &[Value<'m>]) -> bool {
    let cfg = Cfg::of(store.block().function());
    let Some(block) = cfg.number(store.block()) else { return true };
    let path = symbol::demangle(&global.name());
    let dominators = std::iter::successors(Some(block), |&block| cfg.dominator(block));
    let backwards = dominators.flat_map(|block| cfg.blocks[block].instructions().into_iter().rev());
    let mut is_queried = false;
    for earlier in backwards.skip_while(|&instruction| instruction != store) {
        match Builtin::called_by(earlier) {
            Some(Builtin::FeatureDetection) => return true,
            Some(Builtin::FeatureQuery) => {
                is_queried |=
                    written_in(earlier).is_some_and(|name| symbol::crate_of(&path) == Some(&name));
            }
            _ if is_queried && loads.contains(&earlier) => return true,
            _ => {}
        }
    }
    false
}

/// Whether what `store` writes is computed from any of `loads`.
fn depends_on<'m>(store: Value<'m>, loads: &[Value<'m>]) -> bool {
    let (mut pending, mut seen) = (vec![store.operand(0)], HashSet::new());
    while let Some(value) = pending.pop() {
        if value.is_instruction() && seen.insert(value) {
            pending.extend(value.operands());
        }
    }
    loads.iter().any(|load| seen.contains(load))
}

/// What `load` reads of a static that holds `initial`.
fn initial_value<'m>(initial: Value<'m>, load: Value<'m>) -> Option<Value<'m>> {
    let (data, offset) = (initial.data()?, load.operand(0).base_and_offset().1);
    let bits = match data.addresses[..] {
        [(0, function, 0)] if offset == 0 && function.kind() == ValueKind::Function => {
            Expr::before(load, function)
        }
        [] => {
            let bytes = data.bytes.get(usize::try_from(offset).ok()?..)?;
            let bytes = bytes.get(..load.ty().size() as usize)?.iter().rev();
            let bits = bytes.fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            Expr::before(load, load.module().int(load.ty().bits()).constant(bits))
        }
        _ => return None,
    };
    Some(if bits.ty() == load.ty() { bits } else { bits.to_bits().reinterpret(load.ty()) }.value)
}
