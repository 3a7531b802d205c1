//! Status lines in cargo's style.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};

const VERB: Style = AnsiColor::BrightGreen.on_default().bold();

/// Applies a value of cargo's `--color` to all that this process prints.
pub(crate) fn choose_colour(choice: &str) {
    match choice {
        "always" => anstream::ColorChoice::Always.write_global(),
        "never" => anstream::ColorChoice::Never.write_global(),
        _ => {}
    }
}

/// Whether standard error takes colours.
pub(crate) fn has_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
}

/// Prints a line such as `   Compiling app`.
pub(crate) fn status(verb: &str, message: &str) {
    // On a terminal, the line may hold cargo's progress bar.
    let erase = if std::io::stderr().is_terminal() { "\r\x1b[K" } else { "" };
    let style = if has_colour() { VERB } else { Style::new() };
    // One write, so that no line of cargo's lands inside this one.
    write_error_stream(&format!("{erase}{style}{verb:>12}{style:#} {message}\n"));
}

/// Writes to standard error. If that is closed there is nobody to tell.
pub(crate) fn write_error_stream(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
