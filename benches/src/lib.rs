//! What the benchmarks share. Each program has a folder or a file of its own beside `src/`. It times
//! our kernels against a *baseline*: the same work in CUDA C++ (`cuda/`), OpenCL C (`opencl/`), rayon
//! or CubeCL.

pub mod algorithms;
pub mod cuda;
pub mod numbers;
pub mod selection;
pub mod timing;
pub mod tolerance;
pub mod vendor;

use std::process::ExitCode;

/// A value, or an error to show to the user.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints the error, if there is one, and gives the program's exit status.
pub fn finish(outcome: Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
