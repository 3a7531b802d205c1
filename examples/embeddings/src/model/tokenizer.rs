//! Turns sentences into tokens, as sentence-transformers does.

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use tokenizers::{EncodeOptions, TruncationParams};

use super::{Config, Files};

/// A model's tokenizer, with its limit on a sentence's length.
pub struct Tokenizer {
    tokenizer: tokenizers::Tokenizer,
    limit: usize,
    lowercases: bool,
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    /// 1e30 stands for no limit.
    model_max_length: Option<f64>,
}

impl Tokenizer {
    /// Reads the tokenizer of a model.
    pub fn load(files: &Files) -> Result<Self> {
        let config = Config::read(files)?;
        let settings: SentenceConfig = files.read_json("sentence_bert_config.json", Ok)?;
        let limit = match settings.max_seq_length {
            Some(limit) => limit,
            None => files.read_json("tokenizer_config.json", |it: TokenizerConfig| {
                Ok(it.model_max_length.map_or(usize::MAX, |limit| limit as usize))
            })?,
        };
        let limit = limit.min(config.max_position_embeddings);
        ensure!(limit > 2, "the model's limit of {limit} tokens leaves no room for a word");
        let tokenizer = files.read("tokenizer.json", |bytes| {
            tokenizers::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(Error::from_boxed)
        })?;
        Ok(Self { tokenizer, limit, lowercases: settings.do_lower_case })
    }

    /// The most tokens that a sentence is given, those that mark its start and end included.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// The tokens of each sentence. The end of a long one is dropped.
    pub fn tokenize(&self, sentences: &[&str]) -> Result<Vec<Vec<u32>>> {
        // `tokenizer.json` has a length of its own, which sentence-transformers overrides too.
        let mut truncation = TruncationParams::default();
        truncation.max_length = self.limit;
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let prepare = |it: &str| if self.lowercases { it.to_lowercase() } else { it.into() };
        let sentences: Vec<String> = sentences.iter().map(|it| prepare(it.trim())).collect();
        let encodings = self.tokenizer.encode(sentences, &options).wait();
        Ok(encodings.map_err(Error::from_boxed)?.iter().map(|it| it.ids().to_vec()).collect())
    }
}
