//! Mesa's drivers as compilers. Its drm-shim stands in for each GPU, so nothing runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Checks;
use crate::install::debian;
use crate::run::Tests;
use crate::test::Scope;
use crate::{process, tools, workspace};

const PACKAGES: [&str; 3] = ["mesa-drm-shim", "mesa-vulkan-drivers", "spirv-cross"];

/// CI has time for one in so many of the suite's images on each compiler, of at most so many bytes.
const USUAL_SHARDS: usize = 32;
const USUAL_MAX_BYTES: usize = 200_000;

/// `--all` also compiles so many batches of random kernels, from `SYCL_RANDOM_SEED` or else this seed. Its kernels
/// include some that each workaround is needed for.
const RANDOM_BATCHES: u64 = 5;
const RANDOM_BATCH: u64 = 100;
const RANDOM_SEED: u64 = 104_000_000;

struct Gpu {
    name: &'static str,
    /// The Vulkan driver, and the kernel driver that the shim imitates.
    driver: &'static str,
    shim: &'static str,
    /// The variable by which the shim is told the chip, and its value.
    chip: Option<(&'static str, &'static str)>,
    fuses_fma: bool,
}

const RDNA3: Gpu = Gpu {
    name: "RADV for RDNA3",
    driver: "radeon",
    shim: "amdgpu",
    chip: Some(("AMDGPU_GPU_ID", "navi31")),
    fuses_fma: true,
};
const AMPERE: Gpu = Gpu {
    name: "NVK for Ampere",
    driver: "nouveau",
    shim: "nouveau",
    chip: Some(("NOUVEAU_CHIPSET", "172")),
    fuses_fma: true,
};
const ASAHI: Gpu =
    Gpu { name: "Asahi for the M1", driver: "asahi", shim: "asahi", chip: None, fuses_fma: true };

const GPUS: [Gpu; 5] = [
    RDNA3,
    Gpu { name: "RADV for Vega", chip: Some(("AMDGPU_GPU_ID", "vega10")), ..RDNA3 },
    AMPERE,
    ASAHI,
    Gpu {
        name: "Turnip for Adreno 740",
        driver: "freedreno",
        shim: "freedreno",
        chip: Some(("FD_GPU_ID", "740")),
        fuses_fma: false,
    },
];

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let Some(sid) = Sid::install(checks)? else { return Ok(()) };
    let suite = checks.kernel_test("sycl-tests", "device")?.path;
    for (index, gpu) in GPUS.iter().enumerate() {
        let share = share(checks.scope, index);
        sid.compile(checks, gpu, "the suite's images", &suite, &share)?;
    }
    // Each of these needs a workaround, and a shard may miss it.
    for (gpu, kernel) in [
        (ASAHI, "many_values_outlive_the_barriers"),
        (RDNA3, "items_read_what_group_scope_allocates"),
        (AMPERE, "tables::a_group_by"),
    ] {
        sid.compile(checks, &gpu, kernel, &suite, &["--only".into(), kernel.into()])?;
    }

    let mut tests = sid.command(checks, &ASAHI, &suite)?;
    tests.args(["--ignored", "--exact", "stray_f64::on_a_device_without_f64"]);
    tests.env("SYCL_DEVICE", "vulkan").env_remove("SYCL_TEST_REQUIRE");
    checks.run.watched_stage(checks.active, "a stray `f64` on Asahi", tests, Tests::Usual);

    if let Scope::All = checks.scope {
        let first = std::env::var("SYCL_RANDOM_SEED").map_or(Ok(RANDOM_SEED), |it| it.parse())?;
        for seed in (0..RANDOM_BATCHES).map(|batch| first + batch * RANDOM_BATCH) {
            let (kernels, subject) =
                (random_kernels(checks, seed)?, format!("random kernels from seed {seed}"));
            GPUS.iter().try_for_each(|gpu| sid.compile(checks, gpu, &subject, &kernels, &[]))?;
        }
    }
    Ok(())
}

/// The options of `compile-images` for a compiler's share of the suite. Each `index` gives other images.
pub(super) fn share(scope: Scope, index: usize) -> Vec<String> {
    match scope {
        Scope::Usual => format!("--shard {index} {USUAL_SHARDS} --max-size {USUAL_MAX_BYTES}")
            .split(' ')
            .map(String::from)
            .collect(),
        Scope::All => Vec::new(),
    }
}

/// The program that gives a binary's images to a compiler.
pub(super) fn compile_images(checks: &mut Checks) -> Result<Command> {
    let build = checks.cargo(&["build", "--package=sycl-compile-images"])?;
    let program = checks.artifact("compile-images", false, build)?;
    checks.run.command(checks.active, program.path)
}

fn random_kernels(checks: &Checks, seed: u64) -> Result<PathBuf> {
    let words = ["test", "--no-run", "--package=sycl-random-kernels", "--targets=spirv-vulkan"];
    let mut build = checks.sycl(checks.active, &words)?;
    build.env("SYCL_RANDOM_SEED", seed.to_string());
    build.env("SYCL_RANDOM_COUNT", RANDOM_BATCH.to_string());
    Ok(workspace::find(&workspace::build(&mut build)?, "random", true)?.path.clone())
}

/// Packages of Debian's unstable suite. They need its C library, so programs are started through its loader.
pub(super) struct Sid {
    pub(super) usr: PathBuf,
}

impl Sid {
    /// `None`, after a skip, if they cannot be installed.
    pub(super) fn install(checks: &Checks) -> Result<Option<Self>> {
        match debian::unpack(&checks.folder()?, "sid", "sid", &PACKAGES) {
            Ok(prefix) => Ok(Some(Self { usr: prefix.join("usr") })),
            Err(error) => {
                tools::skip(&format!("Mesa's compilers and SPIRV-Cross: {error:#}")).map(|()| None)
            }
        }
    }

    /// The loader and its options, which a program's path must follow.
    pub(super) fn loader(&self) -> Vec<PathBuf> {
        let libraries = self.usr.join("lib/x86_64-linux-gnu");
        vec![libraries.join("ld-linux-x86-64.so.2"), "--library-path".into(), libraries]
    }

    fn loader_with_shim(&self, gpu: &Gpu) -> Vec<PathBuf> {
        let shim = format!("lib{}_noop_drm_shim.so", gpu.shim);
        [self.loader(), vec!["--preload".into(), shim.into()]].concat()
    }

    fn choose_driver(&self, gpu: &Gpu, command: &mut Command) {
        let manifest = self.usr.join(format!("share/vulkan/icd.d/{}_icd.json", gpu.driver));
        command.env("VK_DRIVER_FILES", manifest).env("MESA_SHADER_CACHE_DISABLE", "true");
        command.envs(gpu.chip);
    }

    /// Runs `program` with `gpu` as its only Vulkan device.
    fn command(&self, checks: &Checks, gpu: &Gpu, program: &Path) -> Result<Command> {
        let loader = self.loader_with_shim(gpu);
        let mut command = checks.run.command(checks.active, &loader[0])?;
        self.choose_driver(gpu, command.args(&loader[1..]).arg(program));
        Ok(command)
    }

    fn compile(
        &self,
        checks: &mut Checks,
        gpu: &Gpu,
        subject: &str,
        binary: &Path,
        options: &[String],
    ) -> Result<()> {
        let mut command = compile_images(checks)?;
        command.arg(binary).args(options).args((!gpu.fuses_fma).then_some("--split-fma"));
        self.choose_driver(gpu, command.arg("--").args(self.loader_with_shim(gpu)));
        let subject = format!("{subject} on {}", gpu.name);
        checks.run.stage(checks.active, &subject, || process::run(&mut command));
        Ok(())
    }
}
