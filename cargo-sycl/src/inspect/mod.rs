//! `cargo sycl inspect`: lists the kernels in a binary, and prints their images or their IR.

mod binary;
mod stages;

use std::path::PathBuf;
use std::process::ExitCode;

use sycl_abi::table::{Image, Kernel};

pub(crate) use self::binary::Binary;
use crate::error::{Error, Result};
use crate::{formats, shell, targets};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// An executable or a library that `cargo sycl` built
    binary: PathBuf,
    /// Only this kernel: its number in the list, or part of its name
    #[arg(long, value_name = "KERNEL")]
    kernel: Option<String>,
    /// Print the kernel's image for this target: PTX as text, SPIR-V as assembly
    #[arg(long, value_name = "TARGET")]
    image: Option<String>,
    /// The variant whose image is printed [default: the first that has one]
    #[arg(long, value_name = "NUMBER", requires = "image")]
    variant: Option<usize>,
    /// Print the image's bytes as the driver gets them
    #[arg(long, requires = "image")]
    raw: bool,
    /// List the stages of the compiler that the kernel goes through
    #[arg(long, conflicts_with = "image")]
    stages: bool,
    /// Print the kernel's LLVM IR after this stage
    #[arg(long, value_name = "STAGE", conflicts_with_all = ["image", "stages"])]
    stage: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let (binary, wanted) = (Binary::read(&options.binary)?, options.kernel.as_deref());
    if options.stages || options.stage.is_some() {
        let kernel = binary.one_kernel(wanted, "a stage")?;
        return stages::print(&options.binary, &binary, kernel, options.stage.as_deref());
    }
    if let Some(target) = &options.image {
        let image = choose_image(binary.one_kernel(wanted, "`--image`")?, options.variant, target)?;
        shell::print(if options.raw { image.code.clone() } else { as_text(image)? })?;
    } else {
        let (chosen, count) = (binary.choose(wanted)?, shell::kernels(binary.kernels.len()));
        shell::print(format!("{count} for {}\n", targets::list(&binary.formats)))?;
        chosen.into_iter().try_for_each(|(number, it)| shell::print(describe(number, it)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(number: usize, kernel: &Kernel) -> String {
    let mut text = format!("\nkernel {number}: {}\n", kernel.name);
    if let Some(location) = &kernel.location {
        text += &format!("  at {location}\n");
    }
    text += &format!("  arguments: {} bytes\n", kernel.argument_size);
    for (need, location) in &kernel.causes {
        text += &format!("  uses {need} at {location}\n");
    }
    for (number, variant) in kernel.variants.iter().enumerate() {
        text += &format!(
            "  variant {number}: {}, {}, {} bytes of its own work-group memory\n",
            match variant.guard {
                Some(_) => "guarded",
                None if kernel.variants[..number].iter().any(|it| it.guard.is_none()) => "fallback",
                None => "general",
            },
            if variant.can_fail { "can fail" } else { "cannot fail" },
            variant.local_bytes,
        );
        for image in &variant.images {
            text += &format!("    {:<12} {:>7} bytes", image.format.to_string(), image.code.len());
            if !image.constants.is_empty() {
                text += &format!(", {} bytes of constants", image.constants.len());
            }
            if !image.specialisable.is_empty() {
                text += &format!(", {} specialisable", image.specialisable.len());
            }
            text.extend(image.needs.iter().map(|need| format!(", needs {need}")));
            text.push('\n');
        }
    }
    text
}

fn choose_image<'a>(kernel: &'a Kernel, variant: Option<usize>, target: &str) -> Result<&'a Image> {
    let formats = targets::parse([target])?;
    let lacks = |what| Error::NoSuchImage(format!("the kernel `{}` has no {what}", kernel.name));
    let variants = match variant {
        Some(n) => kernel.variants.get(n..=n).ok_or_else(|| lacks(format!("variant {n}")))?,
        None => &kernel.variants,
    };
    let mut images = variants.iter().flat_map(|variant| &variant.images);
    let image = images.find(|image| formats.contains(&image.format));
    image.ok_or_else(|| lacks(format!("image for `{target}`")))
}

fn as_text(Image { format, code, .. }: &Image) -> Result<Vec<u8>> {
    match formats::info(*format).disassemble {
        Some(disassemble) => disassemble(code),
        None => Err(Error::NoSuchImage(format!(
            "a `{format}` image has no text: add `--raw` for its bytes, or build with SYCL_DUMP \
             for its assembly"
        ))),
    }
}
