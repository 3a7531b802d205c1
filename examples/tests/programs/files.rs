//! Input files as people save them: the same result as a clean one, or an error that names the line.

use std::fs;

use sparse::edge_list::parse_edges;
use sparse::matrix_market::parse_matrix;

const EDGES: [[u64; 2]; 2] = [[1, 20], [20, 3000]];

#[test]
fn edge_lists_in_many_hands() {
    let texts = [
        "1 20\n20 3000",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t20\n\n20\t3000\n\n",
        "  1   20  % the first\n 20 3000 \n",
        "Roads of the county\n\nfrom;to;km\n1;20;1,5\n;;\n20;3000;2\n",
        "\"a\",\"b\"\n\"1\", \"20\",\n20,3000,\n",
        ",Target,Source\n0,20,1\n1,3000,20\n",
        "1.000000e+00 2.000000e+01\n20.0 3E+03\n",
        "1,20,\n20,3000,#DIV/0!\n",
        ",u,v\n0,1,20\n1,20,3000\n",
        "1 20 {'weight': 2, 'kind': 'road'}\n20 3000 {}\n",
    ];
    for text in texts {
        assert_eq!(parse_edges(text).unwrap(), EDGES, "{text}");
    }
}

#[test]
fn encodings_and_line_ends() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "\u{feff}1 20\r\n20 3000\r\n");
    let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf_16, b"# Stra\xdfen\r1 20\r20 3000\r"] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(parse_edges(&sparse::read_text(file.path()).unwrap()).unwrap(), EDGES);
    }
}

#[test]
fn a_bad_edge_names_its_line() {
    let cases = [
        ("1 20\n20\n", "line 2: expected the numbers of two vertices, found \"20\""),
        ("1 20\n\n-3 4\n", "line 3: expected a vertex's number, in digits alone, found \"-3\""),
        ("1,20\n20,3,000\n", "line 2: it has more fields than the first edge's 2"),
        ("1\t20\n20\t3.000\n", "line 2: expected a vertex's number"),
        ("1,20\n#N/A,3000\n", "line 2: expected a vertex's number"),
        ("# people\nann bob\nbob cy\n", "line 2: expected the numbers of two vertices"),
        ("1 20\nfrom to\n", "line 2: expected a vertex's number"),
        ("# nothing\n", "it has no edges"),
    ];
    for (text, expected) in cases {
        let error = parse_edges(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn one_matrix_in_each_form() {
    let texts = [
        "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 4\n2 1 -1\n1 2 -1\n",
        "\n%%matrixmarket MATRIX Coordinate Integer Symmetric\n%\n\n 2\t2  2\n1 1 +4\n\n1 2 -1",
        "%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 .4D+01 % note\n2 1 -1.0e0\n",
        "%%MatrixMarket matrix array real general\n2 2\n4\n-1\n-1\n0\n",
        "%%MatrixMarket matrix array double symmetric\n2 2\n4\n-1\n0\n",
    ];
    let dense = |text| {
        let mut dense = [[0.0; 2]; 2];
        for entry in parse_matrix(text).unwrap().entries {
            dense[entry.at[0] as usize][entry.at[1] as usize] += entry.value;
        }
        dense
    };
    for text in texts {
        assert_eq!(dense(text), [[4.0, -1.0], [-1.0, 0.0]], "{text}");
    }
    let skew = [[0.0, -1.0], [1.0, 0.0]];
    assert_eq!(
        dense("%%MatrixMarket matrix coordinate pattern skew-symmetric\n2 2 1\n2 1\n"),
        skew
    );
    assert_eq!(dense("%%MatrixMarket matrix array real skew-symmetric\n2 2\n1\n"), skew);
}

#[test]
fn a_bad_matrix_names_its_line() {
    let cases = [
        ("coordinate complex general\n1 1 0", "line 1: expected `pattern` or `real`"),
        ("coordinate real general\n2 3 0", "line 2: a matrix of 2 by 3 is not square"),
        ("coordinate real general\n2 2 1\n0 1 5", "line 3: expected an index from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 1 1,5", "line 3: expected a finite number"),
        ("coordinate real general\n2 2 1\n1 1 NaN", "line 3: expected a finite number"),
        ("coordinate real general\n2 2 1\n1 1", "line 3: expected `row column value`"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1", "line 4: more entries than line 2"),
        ("coordinate real general\n4000000000 4000000000 4000000000", "line 2: it declares more"),
        ("array real general\n4000000000 4000000000\n1", "line 2: it declares more"),
        ("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1", "line 4: entries lie on both sides"),
    ];
    for (text, expected) in cases {
        let error = parse_matrix(&format!("%%MatrixMarket matrix {text}")).err().unwrap();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}
