//! The results, as an SVG chart: for each algorithm at its last size, each back end's speed as a share of the
//! vendor's.

use super::gpu::Row;
use super::size_name;

const COLUMN: f64 = 480.0;
const HEADER: f64 = 55.0;
const LINE: f64 = 24.0;
/// The room for an algorithm's name.
const LABEL: f64 = 280.0;
/// The length of a bar that is as fast as the vendor, and the most that any bar shows.
const UNIT: f64 = 110.0;
const LONGEST: f64 = 1.5;
const BAR: f64 = 9.0;
const BACK_ENDS: [(&str, &str); 2] = [("CUDA", "#1f6fb2"), ("Vulkan", "#e08a1e")];

pub(super) fn draw(device: &str, rows: &[Row]) -> String {
    let rows: Vec<_> =
        rows.chunk_by(|a, b| a.case.name == b.case.name).filter_map(<[_]>::last).collect();
    let lines = rows.len().div_ceil(2);
    let (width, height) = (2.0 * COLUMN, HEADER + lines as f64 * LINE + 10.0);
    let title = format!("Speed as a share of the vendor's library (the line), {device}");
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif">"#
        ),
        rectangle([0.0, 0.0], [width, height], "white"),
        text([COLUMN, 20.0], 15, "middle", &title),
    ];
    for ((name, colour), x) in BACK_ENDS.into_iter().zip([COLUMN - 80.0, COLUMN + 10.0]) {
        parts.extend([
            rectangle([x, 30.0], [12.0, 12.0], colour),
            text([x + 18.0, 40.0], 12, "start", name),
        ]);
    }
    for (rows, left) in rows.chunks(lines).zip([LABEL, COLUMN + LABEL]) {
        parts.push(rectangle([left + UNIT, HEADER], [1.0, rows.len() as f64 * LINE], "#999"));
        parts.extend(
            rows.iter()
                .zip(0..)
                .flat_map(|(row, line)| bars([left, HEADER + f64::from(line) * LINE], row)),
        );
    }
    parts.join("\n") + "\n</svg>\n"
}

fn bars([left, top]: [f64; 2], row: &Row) -> Vec<String> {
    let name = format!("{}, {}", row.case.name, size_name(row.size));
    let mut parts = vec![text([left - 6.0, top + BAR + 4.0], 11, "end", &name)];
    for ((implementation, y), (_, colour)) in [(1, top), (2, top + BAR)].into_iter().zip(BACK_ENDS)
    {
        let Some(speed) = row.speed(implementation, 0) else { continue };
        let length = speed.min(LONGEST) * UNIT;
        parts.push(rectangle([left, y], [length, BAR], colour));
        parts.push(text([left + length + 3.0, y + BAR - 1.0], 9, "start", &format!("{speed:.2}")));
    }
    parts
}

fn rectangle([x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) -> String {
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#
    )
}

fn text([x, y]: [f64; 2], size: u32, anchor: &str, words: &str) -> String {
    let words = words.replace(['<', '>', '&'], " ");
    format!(
        r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" text-anchor="{anchor}">{words}</text>"#
    )
}
