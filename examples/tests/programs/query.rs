//! `query`, on its own sample as people save it.

use std::fs;

use super::{QUERY, error, prints};
use crate::run;

const SALES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/query/sales.csv");
const PRODUCTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/query/products.csv");

#[test]
fn sales_are_summed_by_category() {
    let expected = r#"10 rows have an amount, and 1 of them match nothing
        2             62.3  "Bakery"
        1             1250  "Coffee & tea"
        3            72.05  "Dairy"
        1            29.97  "Épicerie"
"#;
    prints(QUERY, &[SALES, PRODUCTS, "--min", "10"], expected);
}

#[test]
fn a_spreadsheets_export_reads_like_a_clean_file() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}March;;\r\n\r\n Product ;AMOUNT;category\r\n\"a;b\"; 1,5 ;x\r\n;;\r\nc;2E+1;x;\r\n";
    fs::write(folder.path().join("file"), text).unwrap();
    let output = run(QUERY, "host", folder.path(), &["file", "file", "--decimal", "comma"]);
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("2             21.5  \"x\"\n"),
        "{output:?}"
    );
}

#[test]
fn a_bad_file_names_its_cause() {
    let cases = [
        ("item,amount\nA,1\n", "no line has the columns"),
        ("product;amount\nA;1.250\n", "line 2: the point in \"1.250\" may separate thousands"),
        ("product,amount,Amount\n", "two columns are called \"amount\""),
        ("product,amount\r\n\r\nA,\"1,250\"\r\n", "line 3: \"1,250\" has a ','"),
        ("product,amount\nA,1,250\n", "line 2: it has more fields than the header"),
        ("product,amount\nA,1\nB\n", "line 3: it has too few fields"),
        ("product,amount\nA,#N/A\n", "line 2: expected an amount"),
        ("product,amount\nA,0.1234567\n", "or 6 after it"),
    ];
    for (file, expected) in cases {
        let found = error(QUERY, &["file", PRODUCTS], file);
        assert!(found.contains(expected), "{found}");
    }
}
