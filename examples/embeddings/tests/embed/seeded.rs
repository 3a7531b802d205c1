//! Writes a model with seeded weights, which both this program and sentence-transformers can load.

use std::fs;
use std::path::Path;

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, Value, json};
use sycl::bytemuck::cast_slice;

pub(crate) struct Shapes {
    pub(crate) words: usize,
    pub(crate) positions: usize,
    pub(crate) width: usize,
    pub(crate) wide: usize,
    pub(crate) heads: usize,
    pub(crate) blocks: usize,
}

/// Knuth's linear congruential generator. The reference vectors depend on it, so it must never change.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    /// A number from 0 up to 1.
    pub(crate) fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 40) as f32 / (1 << 24) as f32
    }
}

pub(crate) fn write_model(folder: &Path, shapes: &Shapes) -> Result<()> {
    let module = |name: &str, path: &str| json!({"name": name, "path": path, "type": format!("sentence_transformers.models.{name}")});
    let modules = [
        module("Transformer", ""),
        module("Pooling", "1_Pooling"),
        module("Normalize", "2_Normalize"),
    ];
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, "type_vocab_size": 2,
        "vocab_size": shapes.words, "max_position_embeddings": shapes.positions,
        "hidden_size": shapes.width, "intermediate_size": shapes.wide,
        "num_attention_heads": shapes.heads, "num_hidden_layers": shapes.blocks,
    });
    let pooling =
        json!({"word_embedding_dimension": shapes.width, "pooling_mode_mean_tokens": true});
    fs::create_dir_all(folder.join("1_Pooling"))?;
    for (name, json) in [
        ("config.json", config),
        ("modules.json", json!(modules)),
        ("1_Pooling/config.json", pooling),
        ("sentence_bert_config.json", json!({"max_seq_length": shapes.positions})),
        ("tokenizer.json", tokenizer()),
    ] {
        fs::write(folder.join(name), json.to_string())?;
    }
    Ok(fs::write(folder.join("model.safetensors"), weights(shapes)?)?)
}

/// It has 57 tokens, and gives one for each letter.
fn tokenizer() -> Value {
    let special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"].map(String::from);
    let added = special.iter().enumerate().map(|(id, content)| {
        json!({
            "id": id, "content": content, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false,
        })
    });
    let added: Vec<_> = added.collect();
    let letters = ('a'..='z').flat_map(|letter| [format!("{letter}"), format!("##{letter}")]);
    let vocabulary: Map<_, _> =
        special.into_iter().chain(letters).zip((0..).map(Value::from)).collect();
    json!({
        "version": "1.0",
        "added_tokens": added,
        "normalizer": {
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
            "strip_accents": null, "lowercase": true,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocabulary,
        },
    })
}

fn weights(&Shapes { words, positions, width, wide, blocks, .. }: &Shapes) -> Result<Vec<u8>> {
    let (mut random, mut tensors) = (Random(1), Vec::new());
    let mut add = |name: String, shape: &[usize], mean: f32, spread: f32| {
        let values =
            (0..shape.iter().product()).map(|_| mean + spread * (2.0 * random.next() - 1.0));
        tensors.push((name, shape.to_vec(), values.collect::<Vec<_>>()));
    };
    for (name, rows) in [("word", words), ("position", positions), ("token_type", 2)] {
        add(format!("embeddings.{name}_embeddings.weight"), &[rows, width], 0.0, 1.0);
    }
    let mut norms = vec![String::from("embeddings")];
    for block in (0..blocks).map(|number| format!("encoder.layer.{number}")) {
        // A gain of 1 keeps the variance. More makes attention far from uniform, as a trained model's is.
        for (name, outputs, inputs, gain) in [
            ("attention.self.query", width, width, 1.5),
            ("attention.self.key", width, width, 1.5),
            ("attention.self.value", width, width, 1.0),
            ("attention.output.dense", width, width, 0.5),
            ("intermediate.dense", wide, width, 1.0),
            ("output.dense", width, wide, 0.5),
        ] {
            let spread = gain * (3.0 / inputs as f32).sqrt();
            add(format!("{block}.{name}.weight"), &[outputs, inputs], 0.0, spread);
            add(format!("{block}.{name}.bias"), &[outputs], 0.0, 0.1);
        }
        norms.extend([format!("{block}.attention.output"), format!("{block}.output")]);
    }
    for name in norms {
        add(format!("{name}.LayerNorm.weight"), &[width], 1.0, 0.2);
        add(format!("{name}.LayerNorm.bias"), &[width], 0.0, 0.1);
    }
    let views = tensors.iter().map(|(name, shape, values)| {
        Ok((name, TensorView::new(Dtype::F32, shape.clone(), cast_slice(values))?))
    });
    let metadata = [("format".into(), "pt".into())].into();
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
}
