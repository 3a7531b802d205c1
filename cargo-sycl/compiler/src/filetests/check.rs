//! The `CHECK` and `CHECK-NOT` lines of a file test. They work as in LLVM's FileCheck, on plain text.

/// Says which line of `source` is not true of `output`.
pub(super) fn run(source: &str, output: &str) -> Result<(), String> {
    let (mut rest, mut forbidden, mut count) = (output, Vec::new(), 0);
    let refuse =
        |text: &str, forbidden: Vec<&str>| match forbidden.iter().find(|&it| text.contains(it)) {
            Some(found) => Err(format!("`CHECK-NOT: {found}` was found")),
            None => Ok(()),
        };
    for line in source.lines().map(str::trim) {
        if let Some(wanted) = line.strip_prefix("; CHECK: ") {
            let (before, after) = rest
                .split_once(wanted)
                .ok_or_else(|| format!("`CHECK: {wanted}` was not found"))?;
            refuse(before, std::mem::take(&mut forbidden))?;
            rest = after;
        } else if let Some(unwanted) = line.strip_prefix("; CHECK-NOT: ") {
            forbidden.push(unwanted);
        } else {
            continue;
        }
        count += 1;
    }
    if count == 0 { Err("the file has no `CHECK` line".into()) } else { refuse(rest, forbidden) }
}

#[test]
fn checks_are_matched_in_order_and_a_negative_one_holds_between_its_neighbours() {
    let holds = |lines: &[&str]| run(&lines.join("\n"), "a b c").is_ok();
    assert!(holds(&["; CHECK: a", "; CHECK-NOT: c", "; CHECK: b", "; CHECK-NOT: a"]));
    assert!(!holds(&["; CHECK: b", "; CHECK: a"]));
    assert!(!holds(&["; CHECK: a", "; CHECK-NOT: b", "; CHECK: c"]));
    assert!(!holds(&["; CHECK: a", "; CHECK-NOT: c"]));
    assert!(!holds(&[]));
}
