//! A model's shapes and settings. Whatever this program would compute wrongly is refused here.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Files;

/// The fields of `config.json`, and whether the model normalises its vectors.
#[derive(Deserialize)]
pub(crate) struct Config {
    pub(crate) vocab_size: usize,
    pub(crate) type_vocab_size: usize,
    pub(crate) max_position_embeddings: usize,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) layer_norm_eps: f32,
    #[serde(skip)]
    pub(crate) normalises: bool,
}

/// An entry of `modules.json`.
#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
}

impl Config {
    pub(crate) fn read(files: &Files) -> Result<Self> {
        let config = files.read_json("config.json", Self::of_bert)?;
        let normalises = files.read_json("modules.json", normalises)?;
        files.read_json("1_Pooling/config.json", check_pooling)?;
        Ok(Self { normalises, ..config })
    }

    fn of_bert(json: Map<String, Value>) -> Result<Self> {
        for (key, supported) in [
            ("model_type", Value::from("bert")),
            ("hidden_act", "gelu".into()),
            ("position_embedding_type", "absolute".into()),
            ("is_decoder", false.into()),
        ] {
            let found = json.get(key).unwrap_or(&supported);
            ensure!(*found == supported, "`{key}` is {found}, and only {supported} is supported");
        }
        let config: Self = serde_json::from_value(json.into())?;
        ensure!(config.type_vocab_size > 0, "`type_vocab_size` is 0");
        Ok(config)
    }
}

fn normalises(modules: Vec<Module>) -> Result<bool> {
    let classes: Vec<_> = modules.iter().filter_map(|it| it.class.rsplit('.').next()).collect();
    match classes[..] {
        ["Transformer", "Pooling"] => Ok(false),
        ["Transformer", "Pooling", "Normalize"] => Ok(true),
        _ => bail!(
            "the modules are {classes:?}, and only Transformer, Pooling and an optional Normalize \
             are supported"
        ),
    }
}

/// Newer files name the mode, and older ones have a flag for each.
fn check_pooling(json: Map<String, Value>) -> Result<()> {
    let flags = json.iter().filter(|(_, value)| **value == true);
    let flags: Vec<_> = flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect();
    let mode = json.get("pooling_mode").cloned().unwrap_or_else(|| flags.join(" and ").into());
    ensure!(
        mode == "mean" || mode == "mean_tokens",
        "the pooling is {mode}, and only the mean is supported"
    );
    Ok(())
}
