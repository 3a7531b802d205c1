//! Downloads from a mock of the hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::{fs, thread};

use crate::{SENTENCES, assert_refused, embed, printed, small_model};

/// Serves `folder` as `owner/model`, and returns the address. It breaks off the first transfer of weights.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut has_broken_off = false;
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let words: Vec<_> = request[0].split(' ').collect();
            let file =
                words[1].strip_prefix("/owner/model/resolve/").and_then(|it| it.split_once('/'));
            let mut body =
                file.map_or(Vec::new(), |(_, file)| fs::read(folder.join(file)).unwrap());
            let (status, length) = (if file.is_some() { 200 } else { 404 }, body.len());
            if words[0] == "HEAD" {
                body.clear();
            } else if words[1].ends_with(".safetensors") && !has_broken_off {
                body.truncate(length / 2);
                has_broken_off = true;
            }
            let headers =
                format!("content-length: {length}\r\nx-repo-commit: abc123\r\nconnection: close");
            write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    address
}

#[test]
fn only_whole_files_reach_the_cache() {
    let (model, home) = (small_model(), tempfile::tempdir().unwrap());
    let address = serve(model.path().into());
    let command = |name: &str, offline: &str| {
        let mut command = embed(name);
        command.arg(SENTENCES).env("HF_HOME", home.path()).env("HF_HUB_OFFLINE", offline);
        command.env("HF_ENDPOINT", &address).env("NO_PROXY", "127.0.0.1");
        command.env_remove("HF_HUB_CACHE").env_remove("HF_TOKEN");
        command
    };
    assert_refused(&mut command("owner/other", "0"), &["owner/other", "does not exist"]);
    assert_refused(&mut command("owner/model", "1"), &["HF_HUB_OFFLINE is set"]);
    assert_refused(&mut command("owner/model", "0"), &["model.safetensors", "cannot be fetched"]);
    let snapshot = home.path().join("hub/models--owner--model/snapshots/abc123");
    assert!(snapshot.join("config.json").exists() && !snapshot.join("model.safetensors").exists());

    let expected = printed(embed(&model).arg(SENTENCES));
    assert_eq!(printed(&mut command("owner/model", "0")), expected);
    assert_eq!(printed(&mut command("owner/model", "1")), expected);
}
