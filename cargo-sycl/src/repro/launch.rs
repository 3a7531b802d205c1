//! Loads a bundle's buffers, and runs its launch on a device.

use sycl_abi::table::Image;
use sycl_hal::{Allocation, Device, Kernel, KernelSource};

use super::bundle::{Address, Buffer, Bundle, Folder, Launch, Parameter, Relocation};
use crate::error::Result;

/// No recorded buffer needs more.
const ALIGNMENT: usize = 4096;

/// Has the driver compile `image` for the shape of the bundle's launch.
pub(super) fn load(device: &dyn Device, bundle: &Bundle, image: &Image) -> Result<Box<dyn Kernel>> {
    Ok(device.load(&KernelSource {
        name: &bundle.kernel.name,
        image,
        group_size: bundle.image.group_size,
        local_bytes: bundle.image.local_bytes,
        specialised: &bundle.image.constants,
        known: &[],
        cache: None,
    })?)
}

/// The bytes in one of a buffer's files, or zeros.
pub(super) fn contents(
    folder: &Folder<'_>,
    buffer: &Buffer,
    file: Option<&String>,
) -> Result<Vec<u8>> {
    let Some(file) = file else { return Ok(vec![0; buffer.bytes as usize]) };
    let contents = Some(folder.read(file)?).filter(|it| it.len() as u64 == buffer.bytes);
    contents.ok_or_else(|| folder.damaged(format!("{file} does not have {} bytes", buffer.bytes)))
}

/// A buffer's contents before the launch.
pub(super) struct Input {
    pub(super) bytes: Vec<u8>,
    mapped: bool,
    addresses: Vec<Relocation>,
}

/// A launch with its buffers read from their files.
pub(super) struct PreparedLaunch {
    groups: [u32; 3],
    parameters: Vec<Parameter>,
    pub(super) inputs: Vec<Input>,
}

impl PreparedLaunch {
    pub(super) fn read(folder: &Folder<'_>, launch: &Launch) -> Result<Self> {
        let input = |buffer: &Buffer| {
            let bytes = contents(folder, buffer, buffer.before.as_ref())?;
            Ok(Input { bytes, mapped: buffer.mapped, addresses: buffer.addresses.clone() })
        };
        let inputs = launch.buffers.iter().map(input).collect::<Result<_>>()?;
        Ok(Self { groups: launch.groups, parameters: launch.parameters.clone(), inputs })
    }

    /// The same launch with all of its memory in one buffer, after `spare` bytes of zeros. An address
    /// then differs between devices only by that buffer's own.
    pub(super) fn in_one_buffer(&self, spare: usize) -> Self {
        let (mut bytes, mut starts) = (vec![0; spare], Vec::new());
        for input in &self.inputs {
            bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
            starts.push(bytes.len() as u64);
            bytes.extend(&input.bytes);
        }
        let moved =
            |Address { buffer, offset }| Address { buffer: 0, offset: starts[buffer] + offset };
        let relocation = self.inputs.iter().zip(&starts).flat_map(|(input, start)| {
            let addresses = input.addresses.iter();
            addresses.map(move |relocation| Relocation {
                at: start + relocation.at,
                address: moved(relocation.address),
            })
        });
        let parameters = self.parameters.iter().map(|&parameter| match parameter {
            Parameter::Address(address) => Parameter::Address(moved(address)),
            number => number,
        });
        Self {
            groups: self.groups,
            parameters: parameters.collect(),
            inputs: vec![Input { bytes, mapped: false, addresses: relocation.collect() }],
        }
    }

    pub(super) fn allocate(&self, device: &dyn Device) -> Result<Vec<Box<dyn Allocation>>> {
        let allocate = |input: &Input| match input.mapped {
            true => device.allocate_mapped(input.bytes.len() as u64),
            false => device.allocate(input.bytes.len() as u64),
        };
        Ok(self.inputs.iter().map(allocate).collect::<Result<_, _>>()?)
    }

    /// Runs the launch in what [`allocate`](Self::allocate) gave, and returns each buffer's contents
    /// afterwards. The addresses in them differ from run to run, and are left as they were recorded.
    pub(super) fn run(
        &self,
        device: &dyn Device,
        kernel: &dyn Kernel,
        memory: &[Box<dyn Allocation>],
    ) -> Result<Vec<Vec<u8>>> {
        let address = |Address { buffer, offset }| memory[buffer].address() + offset;
        let mut copies = Vec::new();
        for input in &self.inputs {
            let mut bytes = input.bytes.clone();
            for relocation in &input.addresses {
                bytes[relocation.at as usize..][..8]
                    .copy_from_slice(&address(relocation.address).to_le_bytes());
            }
            copies.push(bytes);
        }
        let word = |parameter: &Parameter| match *parameter {
            Parameter::Number(number) => number,
            Parameter::Address(place) => address(place),
        };
        let parameters: Vec<_> = self.parameters.iter().map(word).collect();

        let mut stream = device.stream()?;
        let mapping =
            |index: usize| memory[index].host_pointer().filter(|_| self.inputs[index].mapped);
        // SAFETY: the kernel and the memory are this device's and outlive the stream, each copy is as long as
        // its memory, and the launch is within the device's limits. The host touches mapped memory only
        // before the launch and after the marker. The kernel is trusted as any program that the user runs.
        unsafe {
            for (index, copy) in copies.iter().enumerate() {
                match mapping(index) {
                    Some(to) => to.as_ptr().copy_from_nonoverlapping(copy.as_ptr(), copy.len()),
                    None => stream.upload(copy.as_ptr(), &*memory[index], 0, copy.len())?,
                }
            }
            stream.launch(kernel, self.groups, &parameters)?;
            stream.mark(false)?.wait()?;
            for (index, copy) in copies.iter_mut().enumerate() {
                match mapping(index) {
                    Some(from) => {
                        from.as_ptr().copy_to_nonoverlapping(copy.as_mut_ptr(), copy.len())
                    }
                    None => stream.download(&*memory[index], 0, copy.as_mut_ptr(), copy.len())?,
                }
            }
        }
        for (input, copy) in self.inputs.iter().zip(&mut copies) {
            for at in input.addresses.iter().map(|relocation| relocation.at as usize) {
                copy[at..][..8].copy_from_slice(&input.bytes[at..][..8]);
            }
        }
        Ok(copies)
    }
}
