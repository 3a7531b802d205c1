//! Collectives, in forms whose results do not depend on the width of a sub-group.

use crate::scope::Scope;
use crate::types::{Type, U32};
use crate::writer::Writer;

/// Associative on integers, with zero for an identity.
const SUMS: &[&str] = &["|a, b| a.wrapping_add(b)", "|a, b| a ^ b", "|a, b| a | b"];

/// Associative on any type, and not commutative.
const CHOICES: &[&str] =
    &["|a, b| if a.digest() % 8 > b.digest() % 8 { a } else { b }", "|a, _| a", "|_, b| b"];

impl Writer {
    /// Declares the result of a collective, in `uniform` too if all of the group get the same.
    pub(crate) fn collective(&mut self, scope: &mut Scope, uniform: &mut Scope) {
        self.aspects.insert("Aspect::SubGroups");
        let (any, integer) = (self.any_type(), self.type_where(Type::is_integer));
        let (sum, choice) = (self.pick(SUMS), self.pick(CHOICES));
        let (combined, op) =
            if self.rng.bool() { (integer.clone(), sum) } else { (any.clone(), choice) };
        let (is_uniform, ty, template) = match self.rng.u32(..10) {
            0 => (true, combined, format!("group.reduce($a, {op})")),
            1 => (false, combined, format!("group.inclusive_scan($a, {op})")),
            2 => (false, combined, format!("group.exclusive_scan($a, $b, {op})")),
            3 => (true, any, format!("group.broadcast($a, {} % SIZE)", self.index(uniform, 0))),
            4 => (true, Type::Bool, format!("group.{}($a)", self.pick(&["any", "all"]))),
            5 => {
                let parts = format!("Some(sub.reduce($a, {sum})).filter(|_| sub.lane() == 0)");
                (true, integer, format!("group.reduce({parts}.unwrap_or(0), {sum})"))
            }
            // Every device's sub-groups are made of runs of four items.
            6 => (false, any, "sub.shuffle($a, in_quad(sub, $n))".into()),
            7 => (
                false,
                U32,
                "((sub.ballot($a & 1 == 0).bits() >> (sub.lane() & !3)) as u32 & 15)".into(),
            ),
            8 => (false, any, "round_trips(sub, $a)".into()),
            _ => {
                let sum = SUMS[0];
                let scans = format!(
                    "sub.inclusive_scan(x, {sum}).wrapping_sub(sub.exclusive_scan(x, 0, {sum}))"
                );
                (false, integer, format!("{{ let x = $a; {scans} }}"))
            }
        };
        let (name, value) = (self.name("shared"), self.fill(&template, scope, &ty, 1));
        self.line(format!("let {name}: {ty} = {value};"));
        if is_uniform {
            uniform.declare(&name, ty.clone(), false);
        }
        scope.declare(name, ty, false);
    }
}
