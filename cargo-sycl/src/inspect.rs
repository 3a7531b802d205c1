//! `cargo sycl inspect`: what a binary's table of images holds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use object::{Object, ObjectSection};
use sycl_abi::table::{Image, ImageFormat, Kernel, SECTION, Table};

use crate::error::{Error, IoContext, Result};
use crate::{shell, targets};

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
    /// The variant whose image is printed
    #[arg(long, value_name = "NUMBER", default_value_t = 0, requires = "image")]
    variant: usize,
    /// Print the image's bytes as the driver gets them
    #[arg(long, requires = "image")]
    raw: bool,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let (formats, kernels) = read(&options.binary)?;
    let mut chosen: Vec<_> = kernels.iter().enumerate().collect();
    if let Some(wanted) = &options.kernel {
        let number = wanted.parse::<usize>().ok();
        chosen
            .retain(|(index, k)| number.map_or(k.name.contains(wanted), |number| number == *index));
        if chosen.is_empty() {
            return Err(Error::NoSuchImage(format!("no kernel matches `{wanted}`")));
        }
    }
    match &options.image {
        Some(target) => {
            let image = choose_image(&chosen, options.variant, target)?;
            shell::print(if options.raw { image.code.clone() } else { as_text(image)? })?;
        }
        None => {
            let count = shell::kernels(kernels.len());
            shell::print(format!("{count} for {}\n", targets::list(&formats)))?;
            chosen
                .iter()
                .try_for_each(|&(number, kernel)| shell::print(describe(number, kernel)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The targets of `binary`, and its kernels in the order of the source.
fn read(binary: &Path) -> Result<(Vec<ImageFormat>, Vec<Kernel>)> {
    let bytes = fs::read(binary).while_trying("read", binary)?;
    let file = object::File::parse(&*bytes).map_err(|_| Error::NotElf(binary.into()))?;
    let section = file.section_by_name(SECTION).and_then(|section| section.data().ok());
    let table = Table::parse(section.unwrap_or_default())?;
    if table.formats().is_empty() {
        return Err(Error::NoTable(binary.into()));
    }
    let mut kernels = table.kernels().collect::<Result<Vec<_>, _>>()?;
    kernels.sort_by_cached_key(|kernel| {
        (kernel.location.clone().map(|at| (at.file, at.line, at.column)), kernel.name.clone())
    });
    Ok((table.formats().into(), kernels))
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
            if variant.guard.is_some() { "guarded" } else { "general" },
            if variant.can_fail { "can fail" } else { "cannot fail" },
            variant.local_bytes,
        );
        for image in &variant.images {
            text += &format!("    {:<12} {:>7} bytes", image.format.to_string(), image.code.len());
            if !image.constants.is_empty() {
                text += &format!(", {} bytes of constants", image.constants.len());
            }
            text.extend(image.needs.iter().map(|need| format!(", needs {need}")));
            text.push('\n');
        }
    }
    text
}

fn choose_image<'a>(
    chosen: &[(usize, &'a Kernel)],
    variant: usize,
    target: &str,
) -> Result<&'a Image> {
    let formats = targets::parse([target])?;
    let [(_, kernel)] = chosen else {
        let count = shell::kernels(chosen.len());
        return Err(Error::NoSuchImage(format!(
            "`--image` needs one kernel, not {count}: use `--kernel`"
        )));
    };
    let lacks = |what| Error::NoSuchImage(format!("the kernel `{}` has no {what}", kernel.name));
    let variant =
        kernel.variants.get(variant).ok_or_else(|| lacks(format!("variant {variant}")))?;
    let image = variant.images.iter().find(|image| formats.contains(&image.format));
    image.ok_or_else(|| lacks(format!("image for `{target}`")))
}

fn as_text(image: &Image) -> Result<Vec<u8>> {
    use rspirv::binary::Disassemble;
    match image.format {
        ImageFormat::Ptx => Ok(image.code.clone()),
        ImageFormat::SpirvVulkan => {
            let module = rspirv::dr::load_bytes(&image.code);
            let module = module.map_err(|_| sycl_abi::table::TableError::Damaged)?;
            Ok((module.disassemble() + "\n").into_bytes())
        }
    }
}
