//! Errors as the user sees them: in rustc's style, as text or as rustc's JSON.

mod borrows;
mod json;
mod package;
mod source;
mod text;

use serde::{Deserialize, Serialize};
use sycl_abi::failure::SourceLocation;
use sycl_compiler::{Diagnostic, DiagnosticKind, Frame};

pub(crate) use self::borrows::explain_borrow;
pub(crate) use self::package::Package;
use crate::error::Error;
use crate::shell;

pub(crate) const OUR_BUG: &str = "this is a bug in cargo-sycl or in LLVM, not in your program: \
    please report it, with the files that a build with `SYCL_DUMP=<folder>` writes";

/// The crates of this project, whose lines are never the ones to change.
const OUR_CRATES: [&str; 3] = ["sycl::", "sycl_abi::", "sycl_device_lib::"];

/// How reports are written.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Human,
    /// For cargo. The two fields say how the text inside is rendered.
    Json {
        colour: bool,
        short: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

/// A place in the source, and what to write under it.
#[derive(Debug, Serialize, Deserialize)]
struct Label {
    location: SourceLocation,
    text: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    severity: Severity,
    message: String,
    /// The first is the line at fault.
    labels: Vec<Label>,
    notes: Vec<String>,
    help: Option<String>,
}

impl Report {
    pub(crate) fn error(message: String) -> Self {
        Self { severity: Severity::Error, message, labels: vec![], notes: vec![], help: None }
    }

    pub(crate) fn warning(message: String) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub(crate) fn with_note(mut self, note: &str) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Reports `diagnostic`, and names that of `packages` whose code only the host can run, if any.
    pub(crate) fn in_program(diagnostic: Diagnostic, packages: &[Package]) -> Self {
        let is_host_code = diagnostic.kind == DiagnosticKind::HostCode;
        let advice = is_host_code.then(|| package::advise(&diagnostic.calls, packages)).flatten();
        let mut report = Self::from(diagnostic);
        if let Some(advice) = advice {
            report.message += &format!(", as the crate `{}` does", advice.culprit);
            report.notes.extend(advice.notes);
            let remedies = [report.help, advice.help].into_iter().flatten();
            report.help = Some(remedies.collect::<Vec<_>>().join("\n"));
        }
        report
    }

    /// The message and the notes.
    pub(crate) fn summary(&self) -> String {
        [self.message.trim_end()]
            .into_iter()
            .chain(self.notes.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Writes the report to standard error.
    pub(crate) fn emit(&self, format: Format) {
        shell::write_error_stream(&match format {
            Format::Human => {
                text::render(self, shell::has_colour(&std::io::stderr()), false) + "\n"
            }
            Format::Json { colour, short } => {
                let rendered =
                    text::render(self, colour, short) + if short { "\n" } else { "\n\n" };
                format!("{}\n", json::diagnostic(self, &rendered))
            }
        });
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self { help: error.help().map(Into::into), ..Self::error(error.to_string()) }
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        let Diagnostic { kind, message, kernel, calls, help } = diagnostic;
        let help = help.or_else(|| (kind == DiagnosticKind::Internal).then(|| OUR_BUG.into()));
        let mut report = Self { help, ..Self::error(message) };

        // An error in a kernel of some dependency is shown at that dependency's first line. Calls that
        // start in this project never leave the libraries, and the kernel's own line says more.
        let first_foreign = || {
            calls.iter().take_while(|call| !is_ours(call)).position(|call| call.location.is_some())
        };
        if let Some(index) = calls.iter().rposition(is_users).or_else(first_foreign) {
            let text = calls.get(index + 1).map(|callee| format!("calls `{}`", callee.function));
            let location = calls[index].location.clone();
            report.labels.extend(location.map(|location| Label { location, text }));
        }
        if let Some(kernel) = kernel {
            let text = Some("in this kernel".into());
            report.labels.extend(kernel.location.map(|location| Label { location, text }));
            report.notes.push(format!("the kernel is `{}`", kernel.function));
        }
        if calls.len() > 1 {
            let lines = calls.iter().map(|call| match &call.location {
                Some(location) => format!("\n  {} at {location}", call.function),
                None => format!("\n  {}", call.function),
            });
            report.notes.push(format!("the calls that lead here:{}", lines.collect::<String>()));
        }
        report
    }
}

/// Whether a frame is in the user's workspace, the only files that cargo gives rustc by relative path.
fn is_users(frame: &Frame) -> bool {
    !is_ours(frame) && frame.location.as_ref().is_some_and(|at| source::is_local(&at.file))
}

fn is_ours(frame: &Frame) -> bool {
    let function = frame.function.trim_start_matches(['<', '&']);
    OUR_CRATES.iter().any(|name| function.starts_with(name))
}
