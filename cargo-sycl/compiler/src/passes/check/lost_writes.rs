//! Rejects an assignment to a part of the copy that an accessor's `get` returns, as in `a.get(i).x = 1.0`.
//!
//! rustc accepts that without a warning, and an optimised build deletes the store before there is any bitcode. So
//! the two halves of the evidence come from different places. Debug information says which calls are of this
//! library's `get`, and the source says what follows each. A call whose source cannot be read is passed over.
//!
//! Needs the functions as they were collected, since simplification may leave nothing of such a call.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use sycl_abi::failure::SourceLocation;

use crate::diagnostic::{Diagnostic, DiagnosticKind, Frame, Result};
use crate::llvm::{Module, Value};
use crate::symbol;

/// The methods of the device library that return a copy of an element.
const GETTERS: [&str; 3] = ["get", "get_unchecked", "get_chunk"];

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

pub(crate) fn run(program: &Module) -> Result<()> {
    for (file, calls) in getter_calls(program) {
        let getters = fs::read_to_string(&file).map(|text| getters_in(&text)).unwrap_or_default();
        if let Some((line, column)) = calls.into_iter().find(|&call| is_assigned(call, &getters)) {
            let location = Some(SourceLocation { file, line, column });
            return Err(Diagnostic {
                calls: vec![Frame { function: String::new(), location }],
                help: Some(
                    "change the element itself with `update(id, |element| ...)`, or change a variable and `set` it"
                        .into(),
                ),
                ..Diagnostic::new(
                    DiagnosticKind::Unsupported,
                    "this assignment is lost, since it changes only a copy of the element",
                )
            });
        }
    }
    Ok(())
}

/// A line and a column in bytes, both counted from 1, as in rustc's debug information.
type Position = (u32, u32);

/// Debug information for MSVC has no columns. The call may then be any on its line, so all must be assigned to.
fn is_assigned((line, column): Position, getters: &BTreeMap<Position, bool>) -> bool {
    let last = if column == 0 { u32::MAX } else { column };
    let mut candidates = getters.range((line, column)..=(line, last)).peekable();
    candidates.peek().is_some() && candidates.all(|(_, &is_assigned)| is_assigned)
}

/// Where the user's functions call a getter, by file. rustc may have inlined the call.
fn getter_calls(program: &Module) -> BTreeMap<String, BTreeSet<Position>> {
    let is_users = |function: &Value<'_>| !symbol::is_library(&symbol::demangle(&function.name()));
    let (mut calls, mut seen) = (BTreeMap::<_, BTreeSet<_>>::new(), HashSet::new());
    for instruction in
        program.definitions().into_iter().filter(is_users).flat_map(Value::instructions)
    {
        let mut calls_getter =
            instruction.callee().is_some_and(|callee| callee.with_name(is_getter));
        for frame in instruction.location().into_iter().flat_map(|at| at.inline_chain()) {
            if calls_getter && let Some(SourceLocation { file, line, column }) = frame.source() {
                calls.entry(file).or_default().insert((line, column));
            }
            if !seen.insert(frame) {
                break;
            }
            calls_getter = frame.function_symbol().is_some_and(|symbol| is_getter(&symbol));
        }
    }
    calls
}

fn is_getter(symbol: &str) -> bool {
    symbol.contains("15sycl_device_lib") && symbol.contains("get") && {
        let path = symbol::demangle(symbol);
        // `<Write<f32> as app::Trait>::get` is the user's, and may return anything.
        let is_inherent = !path.contains(" as ");
        is_inherent
            && symbol::crate_of(&path) == Some("sycl_device_lib")
            && GETTERS.contains(&symbol::function_name(&path))
    }
}

/// Where `text` has a method with a getter's name, and whether its result's field or element is assigned to.
fn getters_in(text: &str) -> BTreeMap<Position, bool> {
    let mut found = BTreeMap::new();
    let mut pending: Vec<TokenStream> = text.parse().into_iter().collect();
    while let Some(stream) = pending.pop() {
        let tokens: Vec<_> = stream.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => pending.push(group.stream()),
                TokenTree::Ident(name) if GETTERS.iter().any(|getter| name == getter) => {
                    let is_assigned =
                        assigns_to_part(&tokens[index + 1..]) && !is_dereferenced(&tokens[..index]);
                    let start = name.span().start();
                    let line = text.lines().nth(start.line - 1).unwrap_or_default();
                    let bytes: usize = line.chars().take(start.column).map(char::len_utf8).sum();
                    found.insert((start.line as u32, bytes as u32 + 1), is_assigned);
                }
                _ => {}
            }
        }
    }
    // The lexer keeps each text for as long as its thread lives.
    proc_macro2::extra::invalidate_current_thread_spans();
    found
}

/// Whether the tokens after a method's name are its arguments, some fields or indices, and an assignment.
fn assigns_to_part(tokens: &[TokenTree]) -> bool {
    let Some(arguments) = tokens.iter().position(|it| is_group(it, Delimiter::Parenthesis)) else {
        return false;
    };
    let whole = &tokens[arguments + 1..];
    let mut rest = whole;
    loop {
        rest = match rest {
            [index, rest @ ..] if is_group(index, Delimiter::Bracket) => rest,
            [dot, TokenTree::Ident(_) | TokenTree::Literal(_), rest @ ..] if is_punct(dot, '.') => {
                rest
            }
            _ => break,
        };
    }
    let mut operator = String::new();
    for token in rest {
        let TokenTree::Punct(punct) = token else { break };
        operator.push(punct.as_char());
        if punct.spacing() == Spacing::Alone {
            break;
        }
    }
    // The next operand may start right after the operator, as in `=-1`.
    let assigns = ASSIGNMENTS.iter().any(|assignment| operator.starts_with(assignment));
    rest.len() < whole.len()
        && assigns
        && !operator.starts_with("==")
        && !operator.starts_with("=>")
}

/// Whether the expression that `tokens` end in starts with `*`. It then writes through a pointer in the copy.
fn is_dereferenced(tokens: &[TokenTree]) -> bool {
    let is_in_receiver = |token: &&TokenTree| match token {
        TokenTree::Punct(punct) => ".:?".contains(punct.as_char()),
        TokenTree::Group(group) => group.delimiter() != Delimiter::Brace,
        TokenTree::Ident(_) | TokenTree::Literal(_) => true,
    };
    tokens
        .iter()
        .rev()
        .find(|token| !is_in_receiver(token))
        .is_some_and(|token| is_punct(token, '*'))
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assigned_getters(text: &str) -> BTreeSet<Position> {
        getters_in(text)
            .into_iter()
            .filter_map(|(at, is_assigned)| is_assigned.then_some(at))
            .collect()
    }

    #[test]
    fn without_a_column_a_line_must_leave_no_doubt() {
        let getters = getters_in("a.get(i).x = 1;\ngrid.get(i).x = a.get(i).x;\nf();");
        assert_eq!([1, 2, 3].map(|line| is_assigned((line, 0), &getters)), [true, false, false]);
    }

    #[test]
    fn only_an_assignment_to_a_part_of_the_result_is_found() {
        for lost in [
            "a.get(i)[0] += 1;",
            "a.get(f(\")\")).x = 1.0;",
            "a.get([r, c]).0.1[j].y <<= 2",
            "|i| self.a.get(i).x=-1",
            "*b = 1; a.get_chunk::<4>(i)[1] *= 2",
            "macro_rules! m { ($a:ident) => { $a.get(0).x -= 1 } }",
        ] {
            assert_eq!(assigned_getters(lost).len(), 1, "{lost}");
        }
        for kept in [
            "b[a.get(i)[0]] += 1;",
            "b[0] = a.get(i).x; c = 1;",
            "if a.get(i).x == 1 || a.get(i).y >= 2 || a.get(i)[0] <= 3 || a.get(i).z != 0 {}",
            "match b { _ if a.get(i).is_set => {} }",
            "a.get(i).cell().x = 1;",
            "unsafe { *self.a.get(i).pointer = 1 }",
            "let x = a.get(i).x << -b; // a.get(i).x = 1",
            "for _ in a.get(i).x..=b {}",
            "a.get(i).x = (",
        ] {
            assert_eq!(assigned_getters(kept), [].into(), "{kept}");
        }
    }

    #[test]
    fn columns_count_bytes() {
        assert_eq!(assigned_getters("\r\n\té.get(0).x = 1"), [(2, 5)].into());
    }
}
