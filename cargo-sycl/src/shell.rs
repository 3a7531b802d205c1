//! The standard streams, and status lines in cargo's style.
//!
//! Text is written through [`AutoStream::always`], which readies a Windows console for escape sequences.

use std::io::{IsTerminal, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use crate::error::{IoContext, Result};

const VERB: Style = AnsiColor::BrightGreen.on_default().bold();

/// Applies a value of cargo's `--color` to all that this process prints.
pub(crate) fn choose_colour(choice: &str) {
    match choice {
        "always" => ColorChoice::Always.write_global(),
        "never" => ColorChoice::Never.write_global(),
        _ => {}
    }
}

/// Whether `stream` takes colours.
pub(crate) fn has_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// `style`, if `stream` takes colours.
pub(crate) fn style_for(stream: &impl RawStream, style: Style) -> Style {
    if has_colour(stream) { style } else { Style::new() }
}

/// "1 kernel" or "5 kernels".
pub(crate) fn kernels(count: usize) -> String {
    format!("{count} kernel{}", if count == 1 { "" } else { "s" })
}

/// Prints a line such as `   Compiling app`.
pub(crate) fn status(verb: &str, message: &str) {
    // On a terminal, the line may hold cargo's progress bar.
    let erase = if std::io::stderr().is_terminal() { "\r\x1b[K" } else { "" };
    let style = style_for(&std::io::stderr(), VERB);
    // One write, so that no line of cargo's lands inside this one.
    write_error_stream(&format!("{erase}{style}{verb:>12}{style:#} {message}\n"));
}

/// Writes a command's result to standard output. A closed pipe, as with `head`, is no error.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = AutoStream::always(std::io::stdout().lock());
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result.while_trying("write to", "standard output"),
    }
}

/// Writes to standard error. If that is closed there is nobody to tell.
pub(crate) fn write_error_stream(text: &str) {
    let _ = AutoStream::always(std::io::stderr()).write_all(text.as_bytes());
}
