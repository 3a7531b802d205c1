//! `particles`, on files whose energies are known.

use std::fs;

use super::{PARTICLES, error, prints};

#[test]
fn pairs_at_the_bottom_of_the_potential_stay_there() {
    // 100 pairs, each 2^(1/6) sigma apart and far from the others, across the borders of cells.
    let pair = |i: u32| {
        let [x, y, z] = [i % 5, i / 5 % 5, i / 25].map(|it| 20.3 * it as f32 - 40.0);
        format!("Ar {x} {y} {z}\r\n\tAr  {} {y} {z} 0.5\r\n", x + 3.822)
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        format!(" 200\r\n\r\n{}1\r\nnext frame\r\n", (0..100).map(pair).collect::<String>()),
    )
    .unwrap();
    let state = "100 pairs, -1.03 eV potential, 0.00 eV kinetic";
    let arguments = [file.path().to_str().unwrap(), "--steps", "2"];
    prints(PARTICLES, &arguments, &format!("200 atoms\nbefore: {state}\nafter: {state}\n"));
}

#[test]
fn a_bad_file_names_its_line() {
    let cases = [
        ("Ar 0 0 0\n", "line 1: expected the number of atoms"),
        ("2\n\nAr 0 0 0\n", "line 1 declares 2 atoms, but there are 1"),
        ("1\n\nAr 0 0 0\nAr 1 1 1\n", "line 4: there are more than the 1 atoms"),
        ("1\n\nAr 0,5 0 0\n", "line 3: expected an element and three numbers"),
        ("1\n\nAr 0 NaN 0\n", "line 3: coordinates must be within"),
    ];
    for (file, expected) in cases {
        let found = error(PARTICLES, &["file"], file);
        assert!(found.contains(expected), "{found}");
    }
}
