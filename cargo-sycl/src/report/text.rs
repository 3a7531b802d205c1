//! Renders a report as rustc does.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::source::Excerpt;
use super::{Report, Severity};

pub(super) fn render(report: &Report, colour: bool, short: bool) -> String {
    let level = match report.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(level.primary_title(&report.message));

    let excerpts: Vec<_> = report.labels.iter().map(|label| Excerpt::at(&label.location)).collect();
    let labels: Vec<_> = report.labels.iter().zip(&excerpts).enumerate().collect();
    for in_file in labels.chunk_by(|(_, (a, _)), (_, (b, _))| a.location.file == b.location.file) {
        let (_, (label, excerpt)) = in_file[0];
        let location = &label.location;
        let Some(excerpt) = excerpt else {
            let origin = Origin::path(&location.file).line(location.line as usize);
            group = group.element(origin.char_column(location.column as usize));
            continue;
        };
        let annotations = in_file.iter().filter_map(|&(index, (label, excerpt))| {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            Some(kind.span(excerpt.as_ref()?.span.clone()).label(label.text.as_deref()))
        });
        let snippet = Snippet::source(&excerpt.text).path(&location.file);
        group = group.element(snippet.annotations(annotations));
    }

    let notes = report.notes.iter().map(|note| Level::NOTE.message(note));
    let help = report.help.iter().map(|help| Level::HELP.message(help));
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.short_message(short).render(&[group.elements(notes.chain(help))])
}
