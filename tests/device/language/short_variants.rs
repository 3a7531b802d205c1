//! An enum's variant that has no reference can be stored in a buffer, though the kernel also makes
//! variants that have one.
//!
//! Each way to make one has a kernel of its own, so that the run-time checks for one cannot hide a
//! fault in another.

use std::hint::black_box;

use sycl_tests::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    End,
    Byte(u8),
    /// Covers half of the word that a reference has.
    Span(u32, u32),
    Text(&'static str),
    Name(&'static str),
}

fn lex(n: u32) -> Token {
    match n % 4 {
        0 => Token::Text("text"),
        1 => Token::Byte(n as u8),
        2 => Token::Span(n, 2),
        _ => Token::End,
    }
}

#[test]
fn a_variant_takes_nothing_from_another_branch() {
    agrees_with_host(0..8, |n| match lex(n) {
        Token::Text(text) => (n, Token::Byte(text.len() as u8)),
        other => (n, other),
    });
    agrees_with_host(0..8, |n: u32| (n, if n > 8 { Token::Text("never") } else { Token::End }));
}

#[test]
fn a_reference_that_is_never_chosen_is_not_refused() {
    agrees_with_host(0..8, |n: u32| (n, (n > 8).then_some(&7)));
    agrees_with_host(0..8, |n: u32| n.checked_sub(n / 2).ok_or("never"));
    agrees_with_host(0..8, |n: u64| if n > 8 { Err(&7) } else { Ok(()) });
}

#[test]
fn a_variant_replaces_an_element_or_a_field() {
    agrees_with_host(0..8, |n: u32| {
        const END: Token = Token::End;
        let (mut tokens, at) = ([Token::Text("old"); 4], n as usize);
        tokens[at % 2] = Token::Byte(n as u8);
        tokens[at % 2 + 2] = END;
        let mut pair = (n, lex(n));
        if n < 8 {
            pair.1 = tokens[at % 4];
        }
        pair
    });
}

/// The manual's advice for a variable that has held a reference.
#[test]
fn a_variant_from_black_box_replaces_all_of_a_variable() {
    agrees_with_host(0..8, |n| {
        let mut token = lex(n);
        if let Token::Text(_) = token {
            token = black_box(Token::End);
        }
        (n, token)
    });
}

/// `make` gives a value without a reference for 0, and one with a reference for each of the `others`.
fn stores_only_the_first<T: Element + PartialEq + std::fmt::Debug>(
    others: std::ops::RangeInclusive<u32>,
    make: impl Fn(u32) -> T + Copy + Send + Sync + 'static,
) {
    on_each_device(|queue| {
        let run = |n| queue.collect(|h| h.parallel_map(1, move |_| make(n)))?.to_vec();
        assert_eq!(run(0)?, [make(0)]);
        if queue.device().backend() != sycl::BackendKind::Host {
            for n in others.clone() {
                error_of(run(n), ErrorKind::KernelPanic, &["means nothing on the host", file!()]);
            }
        }
        Ok(())
    });
}

#[test]
fn an_assignment_that_keeps_a_reference_does_not_hide_it() {
    /// Has the size of a `Token`, and a field where that has its tag.
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Tagged(u8, &'static str);

    stores_only_the_first(1..=3, |n| {
        let (mut token, mut tagged) = (Token::Text("old"), Tagged(9, "kept"));
        if n == 2 {
            tagged.0 = 0;
        }
        match (n, token, black_box(tagged)) {
            (0, ..) => token = black_box(Token::End),
            (1, Token::Text(text), _) => token = Token::Name(text),
            (_, _, Tagged(0, text)) => token = Token::Name(text),
            _ => {}
        }
        token
    });
    // One parameter is a pointer to either type.
    #[inline(never)]
    fn reset(place: Result<&mut Token, &mut Tagged>) {
        match place {
            Ok(token) => *token = black_box(Token::End),
            Err(tagged) => tagged.0 = 0,
        }
    }
    stores_only_the_first(1..=1, |n| {
        let (mut token, mut tagged) = (Token::Text("old"), Tagged(9, "kept"));
        reset(Ok(&mut token));
        reset(Err(&mut tagged));
        if n == 1 { Token::Name(tagged.1) } else { token }
    });
    // The `char` is also where `None` is kept.
    stores_only_the_first(1..=1, |n| {
        let mut entry = (u64::from(n), "kept", 'a');
        if n == 1 {
            entry.2 = 'b';
        }
        (n != 0).then_some(entry)
    });
    stores_only_the_first(1..=1, |n| (n, (n != 0).then_some(&7)));
}
