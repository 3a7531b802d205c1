//! `compile<target>` and `workaround<FLAG>`, which take a kernel from the `calls` stage to a target's code.

use std::path::Path;

use regex::Regex;
use rspirv::binary::Disassemble;
use similar::TextDiff;
use sycl_abi::entry::KernelKey;
use sycl_abi::table::ImageFormat;
use sycl_abi::table::cpu::InstructionSet;

use super::case::Case;
use crate::codegen::{self, PreparedVariant, StageCache, Target};
use crate::diagnostic::Result;
use crate::ir::workarounds::Workarounds;
use crate::job::Job;
use crate::passes::import::extract::Extracted;
use crate::passes::optimise::gpu::AccessTuning;
use crate::passes::optimise::{hints, prepare};
use crate::pipeline::variants;
use crate::stages::Stages;
use crate::testing;

const FORMATS: [ImageFormat; 5] = [
    ImageFormat::Ptx,
    ImageFormat::SpirvVulkan,
    ImageFormat::SpirvKernel,
    ImageFormat::Cpu(InstructionSet::Avx2),
    ImageFormat::Cpu(InstructionSet::Avx512),
];

/// By the name that `--targets` takes.
pub(super) fn target_named(name: &str) -> Box<dyn Target> {
    let mut formats = FORMATS.into_iter().chain([ImageFormat::Cpu(InstructionSet::Neon)]);
    let format = formats.find(|format| format.to_string() == name);
    codegen::target(format.unwrap_or_else(|| panic!("no target is called `{name}`")))
}

/// Shows the code of the kernel's first variant or, if a second option names a stage, its IR after that.
pub(super) fn compile(case: &mut Case, options: &[&str]) -> Result<()> {
    let job = Job { formats: vec![target_named(options[0]).format()], ..Job::default() };
    let mut kernel = Extracted {
        module: case.module.clone(),
        key: KernelKey([0; 2]),
        argument_size: case.argument_size,
        argument_align: 8,
        sites: std::mem::take(&mut case.sites),
    };
    let text = dumped(options.get(1), |stages| {
        variants::compile(&mut kernel, case.group_size, &job, stages).map(drop)
    })?;
    case.report += &text;
    Ok(())
}

/// Shows what a flag changes in the general variant, on each target that has it. A second option names a stage, as
/// for [`compile`].
pub(super) fn workaround(case: &mut Case, options: &[&str]) -> Result<()> {
    let flag = Workarounds::from_name(options[0]).expect("a workaround has this name");
    prepare::run(&mut case.module, &case.machine, case.argument_size, 8)?;
    hints::run(&case.module, false);
    // One more instruction would renumber all that follow it.
    let numbers = Regex::new(r"(%[a-z]*|BB\d*_|\.LBB\d*_)\d+").unwrap();
    for target in FORMATS.map(codegen::target).iter().filter(|it| it.workarounds().contains(flag)) {
        let code = |workarounds| -> Result<_> {
            let (module, layout) = (&case.module, case.layout);
            let text = dumped(options.get(1), |stages| {
                let source = PreparedVariant {
                    wide: module,
                    narrow: module,
                    layout,
                    is_guarded: false,
                    group_size: None,
                    tuning: AccessTuning::None,
                    stages,
                    name: "",
                };
                target.compile(&source, workarounds, &mut StageCache::default()).map(drop)
            })?;
            Ok(numbers.replace_all(&text, "$1").into_owned())
        };
        let (without, with) = (code(target.workarounds() - flag)?, code(target.workarounds())?);
        let difference =
            TextDiff::from_lines(&without, &with).unified_diff().context_radius(2).to_string();
        case.say(format!("; {}\n{difference}", target.format()));
    }
    Ok(())
}

/// The first file that `compile` dumps for `stage`, or else the first image, as text.
fn dumped(stage: Option<&&str>, compile: impl FnOnce(&Stages) -> Result<()>) -> Result<String> {
    let folder = tempfile::tempdir().unwrap();
    compile(&Stages::new(Some(folder.path()), "kernel"))?;
    let is_wanted = |path: &Path| match stage {
        Some(stage) => path.to_str().unwrap().ends_with(&format!("-{stage}.ll")),
        None => path.extension().unwrap() != "ll",
    };
    let files = folder.path().join("kernel").read_dir().unwrap().map(|file| file.unwrap().path());
    let path = files.filter(|path| is_wanted(path)).min().expect("the target has this stage");
    let text = || std::fs::read_to_string(&path).unwrap();
    Ok(match path.extension().unwrap().to_str() {
        Some("spv") => {
            rspirv::dr::load_bytes(std::fs::read(&path).unwrap()).unwrap().disassemble() + "\n"
        }
        Some("ll") => testing::without_declarations(&text()),
        Some("ptx" | "s") => text()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .flat_map(|line| [line.trim_end(), "\n"])
            .collect(),
        other => panic!("no disassembler is known for {other:?}"),
    })
}
