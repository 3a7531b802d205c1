//! Text as people save it, and models that the program cannot run.

use std::fs;

use crate::{SENTENCES, assert_refused, embed, printed, small_model, stdout_of};

#[test]
fn text_is_read_however_it_was_saved() {
    let model = small_model();
    let path = model.path().join("text");
    let command = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let mut command = embed(&model);
        command.arg(&path).arg("--query=thé");
        command
    };
    let expected = printed(&mut command("tea\n\nthé\n".as_bytes()));
    assert!(expected.starts_with("1.0000\t3\tthé\n0.") && expected.ends_with("\t1\ttea\n"));
    assert_eq!(expected.lines().count(), 2, "a blank line is not ranked");
    let piped = embed(&model).arg("--query=thé").stdin(fs::File::open(&path).unwrap()).output();
    assert_eq!(stdout_of(piped.unwrap()), expected);

    let utf16: Vec<_> =
        "\u{feff}tea\r\n\r\nthé".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [&utf16, "\u{feff}tea\r\rthé\r".as_bytes()] {
        assert_eq!(printed(&mut command(saved)), expected);
    }
    assert_eq!(printed(&mut command(b"")), "");
    assert_refused(&mut command(b"tea\n\nth\xe9\n"), &["line 3 is in another encoding"]);
    assert_refused(&mut command(&utf16[2..]), &["line 1 has a zero byte"]);
    assert_refused(embed(&model).arg("absent.txt"), &["cannot read absent.txt"]);
}

#[test]
fn other_kinds_of_model_are_refused() {
    for (file, old, new, cause) in [
        ("config.json", "\"bert\"", "\"mpnet\"", "`model_type` is \"mpnet\""),
        ("config.json", "gelu", "relu", "`hidden_act` is \"relu\""),
        ("config.json", "heads\":2", "heads\":4", "4 heads in a width of 64"),
        ("config.json", "heads\":2", "heads\":0", "0 heads in a width of 64"),
        ("config.json", "layers\":2", "layers\":3", "encoder.layer.2.attention"),
        ("config.json", ":52", ":53", "has the shape [52, 64], but config.json gives [53, 64]"),
        ("modules.json", "models.Normalize", "models.Dense", "\"Dense\""),
        ("1_Pooling/config.json", "mean_tokens", "cls_token", "the pooling is \"cls_token\""),
        ("tokenizer.json", "\"a\":5", "\"a\":57", "gives token 57, but the model has 57"),
    ] {
        let model = small_model();
        let path = model.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        assert_refused(embed(&model).arg(SENTENCES), &[cause]);
    }
}

#[test]
fn a_file_that_is_short_or_missing_is_named() {
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let model = small_model();
        let path = model.path().join(file);
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() - 9]).unwrap();
        assert_refused(embed(&model).arg(SENTENCES), &["cannot use", file]);
        fs::remove_file(&path).unwrap();
        assert_refused(embed(&model).arg(SENTENCES), &[file, "No such file"]);
    }
    assert_refused(embed("./absent").arg(SENTENCES), &["neither a folder nor a name"]);
}
