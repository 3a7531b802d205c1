//! Downloads from the Hugging Face hub, into the cache that its other clients use.
//!
//! The crate `hf-hub` would take longer to build than all the rest of this program.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

/// One commit of a model's main branch: the one in the cache, or else the newest.
pub(super) struct Repository {
    client: Client,
    cache: PathBuf,
    commit: String,
}

impl Repository {
    pub(super) fn is_name(name: &str) -> bool {
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
    }

    pub(super) fn open(name: &str) -> Result<Self> {
        let cache = match variable("HF_HUB_CACHE") {
            Some(cache) => cache.into(),
            None => home().context("set HF_HOME to a folder for downloads")?.join("hub"),
        };
        let cache = cache.join(format!("models--{}", name.replace('/', "--")));
        let (client, branch) = (Client::new(name), cache.join("refs/main"));
        let commit = match fs::read_to_string(&branch) {
            Ok(commit) if is_commit(&commit) => commit,
            _ => {
                let commit = client.newest_commit().with_context(|| {
                    format!("{name} is no folder, and cannot be fetched from {}", client.endpoint)
                })?;
                write_whole(&branch, |file| file.write_all(commit.as_bytes()))?;
                commit
            }
        };
        Ok(Self { client, cache, commit })
    }

    /// The folder that the files are downloaded to.
    pub(super) fn snapshot(&self) -> PathBuf {
        self.cache.join("snapshots").join(&self.commit)
    }

    pub(super) fn download(&self, file: &str) -> Result<()> {
        let Client { name, endpoint, .. } = &self.client;
        if io::stderr().is_terminal() {
            eprintln!("downloading {file}");
        }
        let downloaded = self.client.request(Method::GET, &self.commit, file).and_then(|answer| {
            let mut body = answer.into_body().into_reader();
            write_whole(&self.snapshot().join(file), |to| io::copy(&mut body, to).map(drop))
        });
        downloaded.with_context(|| format!("{file} of {name} cannot be fetched from {endpoint}"))
    }
}

struct Client {
    agent: Agent,
    endpoint: String,
    name: String,
}

impl Client {
    fn new(name: &str) -> Self {
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|it| it.parse::<u32>().ok());
        let timeout = Some(Duration::from_secs(seconds.unwrap_or(10).into()));
        #[allow(deprecated, reason = "the post-quantum provider is a large C library to build")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(cryptography);
        let config = Agent::config_builder().tls_config(tls.build());
        let agent = config.timeout_connect(timeout).timeout_per_read(timeout).build().into();
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Self { agent, endpoint: endpoint.trim_end_matches('/').into(), name: name.into() }
    }

    fn newest_commit(&self) -> Result<String> {
        let answer = self.request(Method::HEAD, "main", "config.json")?;
        let commit = answer.headers().get("x-repo-commit").and_then(|it| it.to_str().ok());
        Ok(commit.filter(|it| is_commit(it)).context("the answer names no commit")?.into())
    }

    fn request(&self, method: Method, revision: &str, file: &str) -> Result<Response<Body>> {
        let is_true = |it: String| ["1", "on", "true", "yes"].contains(&&*it.to_lowercase());
        ensure!(!variable("HF_HUB_OFFLINE").is_some_and(is_true), "HF_HUB_OFFLINE is set");
        let url = format!("{}/{}/resolve/{revision}/{file}", self.endpoint, self.name);
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = variable("HF_TOKEN") {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        match self.agent.run(request.body(())?) {
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => {
                bail!("it does not exist, or needs an HF_TOKEN with access (status {status})")
            }
            answer => Ok(answer?),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn home() -> Option<PathBuf> {
    variable("HF_HOME").map(PathBuf::from).or_else(|| {
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
        Some(caches.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("huggingface"))
    })
}

fn is_commit(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// Writes under another name first, so that the cache never holds part of a file.
fn write_whole(path: &Path, write: impl FnOnce(&mut fs::File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().context("a file is in a folder")?;
    // Made so, it has the usual permissions, and not those of a temporary file.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = fs::create_dir_all(folder)
        .and_then(|()| tempfile::Builder::new().make_in(folder, create))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    write(file.as_file_mut())?;
    file.persist(path)?;
    Ok(())
}
