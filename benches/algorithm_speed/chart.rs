//! The results, as an SVG chart: for each algorithm and size, each back end's speed as a share of the
//! vendor's.

use crate::table::Row;

const COLUMNS: usize = 4;
const PANEL: [f64; 2] = [220.0, 170.0];
const HEADER: f64 = 50.0;
/// The height of a bar that is as fast as the vendor, and the most that any bar shows.
const UNIT: f64 = 70.0;
const TALLEST: f64 = 1.5;
const BAR: f64 = 22.0;
const BACK_ENDS: [(&str, &str); 2] = [("CUDA", "#1f6fb2"), ("Vulkan", "#e08a1e")];

pub(crate) fn draw(device: &str, rows: &[Row]) -> String {
    let panels: Vec<_> = rows.chunk_by(|a, b| a.case.name == b.case.name).collect();
    let width = COLUMNS as f64 * PANEL[0] + 20.0;
    let height = HEADER + panels.len().div_ceil(COLUMNS) as f64 * PANEL[1];
    let device = device.replace(['<', '>', '&'], " ");
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" text-anchor="middle">"#
        ),
        rectangle([0.0, 0.0], [width, height], "white"),
        text(
            [width / 2.0, 20.0],
            15,
            &format!("Speed as a share of CUB's or cuBLAS's (the line), {device}"),
        ),
    ];
    for ((name, colour), x) in BACK_ENDS.into_iter().zip([width / 2.0 - 80.0, width / 2.0 + 10.0]) {
        parts
            .extend([rectangle([x, 30.0], [12.0, 12.0], colour), text([x + 38.0, 40.0], 12, name)]);
    }
    for (index, rows) in panels.into_iter().enumerate() {
        let (column, row) = ((index % COLUMNS) as f64, (index / COLUMNS) as f64);
        parts.extend(panel([10.0 + column * PANEL[0], HEADER + row * PANEL[1]], rows));
    }
    parts.join("\n") + "\n</svg>\n"
}

fn panel([left, top]: [f64; 2], rows: &[Row]) -> Vec<String> {
    let (floor, step) = (top + 140.0, (PANEL[0] - 16.0) / rows.len() as f64);
    let mut parts = vec![
        text([left + PANEL[0] / 2.0, top + 18.0], 13, rows[0].case.name),
        rectangle([left + 8.0, floor - UNIT], [PANEL[0] - 16.0, 1.0], "#999"),
    ];
    for (index, row) in rows.iter().enumerate() {
        let middle = left + 8.0 + (index as f64 + 0.5) * step;
        parts.push(text([middle, floor + 14.0], 11, &row.size_name()));
        for ((implementation, x), (_, colour)) in
            [(1, middle - BAR), (2, middle)].into_iter().zip(BACK_ENDS)
        {
            let Some(speed) = row.speed(implementation, 0) else { continue };
            let height = speed.min(TALLEST) * UNIT;
            parts.push(rectangle([x, floor - height], [BAR, height], colour));
            parts.push(text([x + BAR / 2.0, floor - height - 3.0], 9, &format!("{speed:.2}")));
        }
    }
    parts
}

fn rectangle([x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) -> String {
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#
    )
}

fn text([x, y]: [f64; 2], size: u32, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}">{words}</text>"#)
}
