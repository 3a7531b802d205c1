//! The CUDA C++ side: a program of its own, which takes a sample when it is asked.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use sycl_benches::Result;

use crate::{Sizes, launches, transfers};

pub(crate) struct Baseline {
    child: Child,
    /// The program ends when this is closed.
    requests: Option<ChildStdin>,
    answers: BufReader<ChildStdout>,
}

impl Baseline {
    pub(crate) fn start(sizes: Sizes) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("baseline.cu"), include_str!("../cuda/runtime.cu"))?;
        let constants = [
            ("ELEMENTS", sizes.elements),
            ("CHUNKS", sizes.chunks),
            ("COPIES", sizes.copies),
            ("LAUNCHES", sizes.launches),
            ("REPLAYS", sizes.replays),
            ("READS", sizes.reads),
            ("MOST_REPEATS", transfers::MOST_REPEATS),
            ("ROUNDS", transfers::ROUNDS),
            ("SAMPLE", transfers::SAMPLE),
            ("KERNELS", launches::KERNELS),
            ("SMALL", launches::ITEMS),
        ];
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-arch=native", "baseline.cu", "-lcuda", "-o", "baseline"])
            .current_dir(&folder);
        nvcc.args(constants.map(|(name, value)| format!("-D{name}={value}")));
        let advice = "put the CUDA toolkit's `bin` folder on PATH";
        if !nvcc
            .status()
            .map_err(|error| format!("cannot run `nvcc` ({error}); {advice}"))?
            .success()
        {
            return Err("nvcc failed".into());
        }
        let mut baseline = Command::new(folder.path().join("baseline"));
        let mut child = baseline.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("the baseline has no output")?);
        Ok(Self { requests: child.stdin.take(), answers, child })
    }

    pub(crate) fn sample(&mut self, workload: &str) -> Result<f64> {
        self.requests.iter_mut().try_for_each(|requests| writeln!(requests, "{workload}"))?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        answer.trim().parse().map_err(|_| format!("the baseline failed at `{workload}`").into())
    }
}

impl Drop for Baseline {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.child.wait();
    }
}
