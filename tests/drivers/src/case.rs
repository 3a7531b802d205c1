//! Reads a binary's Vulkan images, and chooses the launch that each is compiled for.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ReadCache};
use serde::{Deserialize, Serialize};
use sycl_hal::KernelSource;
use sycl_hal::abi::features::DeviceFeatures;
use sycl_hal::abi::guard::{Guard, Relation, Step};
use sycl_hal::abi::table::{self, Image, ImageFormat, Kernel, Table};
use xxhash_rust::xxh3::xxh3_64;

/// For kernels whose launches may have any size: whole sub-groups in one, two and three dimensions, and a partial one.
const GROUP_SIZES: [[u32; 3]; 4] = [[256, 1, 1], [32, 8, 1], [16, 4, 2], [33, 1, 1]];

/// The work-group memory that a launch asks for, beyond the kernel's own.
const LAUNCH_LOCAL_BYTES: u32 = 4096;

/// For the constants that a launch gives: one to unroll by, and one as large as an array in work-group memory.
const SPECIALISED_VALUES: [u32; 2] = [2, 256];

/// What to compile images for, where the binary does not say.
#[derive(clap::Args)]
pub(crate) struct Launch {
    /// The work-group's extent, unless the kernel has its own [default: one of several, by the kernel's name]
    #[arg(long, value_names = ["X", "Y", "Z"], num_args = 3)]
    group_size: Option<Vec<u32>>,
    /// The first values of the kernel's specialisation constants, as a reproducer bundle lists them
    #[arg(long, value_name = "WORDS", value_delimiter = ',')]
    specialised: Vec<u32>,
}

/// One image, and the constants of a launch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Case {
    pub(crate) name: String,
    /// Equal for cases that give a driver the same input.
    pub(crate) key: u64,
    pub(crate) image: Image,
    group_size: [u32; 3],
    own_bytes: u32,
    specialised: Vec<u32>,
}

impl Case {
    /// `own_bytes` is the work-group memory that the kernel declares.
    pub(crate) fn new(
        name: String,
        image: Image,
        group_size: [u32; 3],
        own_bytes: u32,
        specialised: Vec<u32>,
    ) -> Self {
        let constants = [&group_size[..], &[own_bytes], &specialised].concat();
        let key = xxh3_64(&[&image.code, bytemuck::cast_slice(&constants)].concat());
        Self { name, key, image, group_size, own_bytes, specialised }
    }

    /// A case for each variant of each kernel in a binary, or one for a `.spv` file.
    pub(crate) fn all_in(file: &Path, launch: &Launch) -> Result<Vec<Self>> {
        let given = launch.group_size.as_deref().and_then(|size| size.try_into().ok());
        if file.extension().is_some_and(|extension| extension == "spv") {
            let image = Image::new(ImageFormat::SpirvVulkan, fs::read(file)?, Vec::new());
            let (name, size) = (file.display().to_string(), given.unwrap_or(GROUP_SIZES[0]));
            return Ok(vec![Self::new(name, image, size, 0, launch.specialised.clone())]);
        }
        let mut cases = Vec::new();
        for kernel in kernels(file)? {
            let choice = xxh3_64(kernel.name.as_bytes()) as usize;
            let any = GROUP_SIZES[choice % GROUP_SIZES.len()];
            let value = SPECIALISED_VALUES[choice / GROUP_SIZES.len() % SPECIALISED_VALUES.len()];
            let own = kernel.variants.iter().find_map(|it| required_group_size(it.guard.as_ref()?));
            let group_size = own.or(given).unwrap_or(any);
            let place = kernel.location.map(|at| format!(" ({at})")).unwrap_or_default();
            for (index, variant) in kernel.variants.into_iter().enumerate() {
                let mut specialised = launch.specialised.clone();
                specialised.resize(variant.specialised.len(), value);
                let name = format!("{}{place}, variant {index}, {group_size:?}", kernel.name);
                let mut images = variant.images.into_iter();
                if let Some(image) = images.find(|it| it.format == ImageFormat::SpirvVulkan) {
                    cases.push(Self::new(
                        name,
                        image,
                        group_size,
                        variant.local_bytes,
                        specialised,
                    ));
                }
            }
        }
        ensure!(!cases.is_empty(), "it has no `{}` image", ImageFormat::SpirvVulkan);
        Ok(cases)
    }

    /// What the image needs and a device with these `features` lacks, if anything.
    pub(crate) fn lack(&self, features: DeviceFeatures) -> Option<String> {
        let lacks: Vec<_> = self.image.needs.without(features).iter().map(|it| it.name()).collect();
        (!lacks.is_empty()).then(|| lacks.join(" and "))
    }

    /// The back end's input, with no more work-group memory than the `most` that the device has.
    pub(crate) fn source(&self, most: u64) -> Option<KernelSource<'_>> {
        (u64::from(self.own_bytes) <= most).then(|| KernelSource {
            name: &self.name,
            image: &self.image,
            group_size: self.group_size,
            local_bytes: most.min((self.own_bytes + LAUNCH_LOCAL_BYTES).into()) as u32,
            specialised: &self.specialised,
            known: &[],
            cache: None,
        })
    }
}

fn kernels(binary: &Path) -> Result<Vec<Kernel>> {
    let bytes = ReadCache::new(File::open(binary)?);
    let file = object::File::parse(&bytes)?;
    let section = file.section_by_name(table::SECTION).context("`cargo sycl` did not build it")?;
    Ok(Table::parse(section.data()?)?.kernels().collect::<Result<_, _>>()?)
}

/// The only group size for which `guard` holds, if it was compiled for one.
fn required_group_size(guard: &Guard) -> Option<[u32; 3]> {
    let side = |axis| {
        guard.claims.iter().find_map(|&(a, relation, b)| {
            match (guard.steps[usize::from(a)], relation, guard.steps[usize::from(b)]) {
                (Step::GroupSize(of), Relation::Equal, Step::Between(size, _)) if of == axis => {
                    u32::try_from(size).ok()
                }
                _ => None,
            }
        })
    };
    Some([side(0)?, side(1)?, side(2)?])
}
