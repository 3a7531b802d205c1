//! Embeds lines of text, and prints their vectors or ranks them against a query.

mod text;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use embeddings::Encoder;
use embeddings::model::{Files, Tokenizer};
use sycl::{Queue, f16};

/// Prints a sentence embedding for each line of a text, or the lines that are closest to a query.
#[derive(Parser)]
struct Options {
    /// The text. Without it, or with `-`, standard input is read.
    file: Option<PathBuf>,
    /// Print the lines that are most similar to this: cosine similarity, line number and line.
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
    /// How many lines a query prints.
    #[arg(long, default_value_t = 10, requires = "query")]
    top: usize,
    /// A model's folder, or its name on the Hugging Face hub.
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: PathBuf,
    /// The type of the weights and activations. `f16` is faster on a GPU with tensor cores.
    #[arg(long, value_enum, default_value_t = Precision::F32)]
    precision: Precision,
    /// How many tokens are encoded together.
    #[arg(long, default_value_t = 16384, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    batch_tokens: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F16,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let text = text::read(options.file.as_deref().filter(|&file| file != Path::new("-")))?;
    let lines: Vec<_> = text.lines().collect();
    let vectors = embed(&options, &[&lines[..], options.query.as_deref().as_slice()].concat())?;

    let mut out = BufWriter::new(io::stdout().lock());
    let printed = match vectors.split_at(lines.len()) {
        (vectors, [query]) => print_closest(&mut out, &lines, vectors, query, options.top),
        (vectors, _) => print_vectors(&mut out, vectors),
    };
    match printed.and_then(|()| out.flush()) {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed?),
    }
}

fn embed(options: &Options, sentences: &[&str]) -> Result<Vec<Vec<f32>>> {
    let (queue, files) = (Queue::new()?, Files::open(&options.model)?);
    let tokenizer = Tokenizer::load(&files)?;
    let (tokens, limit) = (tokenizer.tokenize(sentences)?, tokenizer.limit());
    let cut = tokens.iter().filter(|tokens| tokens.len() == limit).count();
    if cut > 0 {
        eprintln!("note: the model reads only the first {limit} tokens of {cut} of the sentences");
    }
    let capacity = tokens.iter().map(Vec::len).sum::<usize>().min(options.batch_tokens as usize);
    match options.precision {
        Precision::F32 => Encoder::<f32>::load(&files, capacity)?.embed(&queue, &tokens),
        Precision::F16 => Encoder::<f16>::load(&files, capacity)?.embed(&queue, &tokens),
    }
}

fn print_vectors(out: &mut impl Write, vectors: &[Vec<f32>]) -> io::Result<()> {
    for vector in vectors {
        for (i, value) in vector.iter().enumerate() {
            write!(out, "{}{value}", if i == 0 { "" } else { " " })?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn print_closest(
    out: &mut impl Write,
    lines: &[&str],
    vectors: &[Vec<f32>],
    query: &[f32],
    top: usize,
) -> io::Result<()> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let cosine = |it: &[f32]| dot(it, query) / (dot(it, it) * dot(query, query)).sqrt();
    let candidates = (0..lines.len()).filter(|&i| !lines[i].trim().is_empty());
    let mut ranking: Vec<_> = candidates.map(|i| (cosine(&vectors[i]), i)).collect();
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (similarity, i) in ranking.into_iter().take(top) {
        writeln!(out, "{similarity:.4}\t{}\t{}", i + 1, lines[i])?;
    }
    Ok(())
}
