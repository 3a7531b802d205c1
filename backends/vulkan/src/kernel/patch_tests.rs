//! Forces the patches for other drivers on lavapipe, where they must leave a shader valid and its results unchanged.

use std::io::{self, Cursor, ErrorKind, Write};
use std::process::{Command, Stdio};

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Operand};
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryAccess, MemoryModel, Op, StorageClass,
};
use sycl_hal::abi::table::{ENTRY_NAME, Image, ImageFormat, KnownBits, ParameterBits};
use sycl_hal::{Device, KernelSource};

use super::{Shader, wide_ones};
use crate::adapter::ShaderProperties;
use crate::device::VulkanDevice;
use crate::testing::on_each_adapter;

const ITEMS: usize = 32;

/// Enough for `spill_variables`.
const VARIABLES: usize = 256;

const TERM_IS_ONE: [KnownBits; 1] =
    [KnownBits { bits: ParameterBits { parameter: 2, mask: u64::MAX }, value: 1 }];

const PATCHES: [fn(&mut ShaderProperties); 8] = [
    |it| it.workarounds.multiply_by_fma = true,
    |it| it.workarounds.plain_sums = true,
    |it| it.workarounds.copy_loads = true,
    |it| it.workarounds.spill_variables = true,
    |it| it.workarounds.lengthen_arrays = true,
    |it| it.workarounds.hide_wide_ones = true,
    |it| it.workarounds.split_wide_variables = true,
    |it| it.loads_once = true,
];

/// With the parameters `[0, data, term]`, each item does `data[id] = max(data[id], 1) + term + id * id + 1`, and adds
/// the number of each other variable. Each summand passes through a variable from one block to the
/// next, as does a zero that is an initialiser, as in a traced image. The sum passes through a short array.
fn sample() -> Result<Image, dr::Error> {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.capability(Capability::Int64);
    b.capability(Capability::PhysicalStorageBufferAddresses);
    b.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
    let (void, bool, float) = (b.type_void(), b.type_bool(), b.type_float(32, None));
    let [word, wide] = [32, 64].map(|bits| b.type_int(bits, 0));
    let block = b.type_struct([wide; 3]);
    b.decorate(block, Decoration::Block, []);
    for member in 0..3 {
        b.member_decorate(block, member, Decoration::Offset, [Operand::LiteralBit32(8 * member)]);
    }
    let [parameters, index] = [(StorageClass::PushConstant, block), (StorageClass::Input, word)]
        .map(|(class, ty)| {
            let pointer = b.type_pointer(None, class, ty);
            b.variable(pointer, None, class, None)
        });
    b.decorate(index, Decoration::BuiltIn, [BuiltIn::LocalInvocationIndex.into()]);
    let [pushed, own, element] =
        [StorageClass::PushConstant, StorageClass::Function, StorageClass::PhysicalStorageBuffer]
            .map(|class| b.type_pointer(None, class, wide));
    let [one, eight] = [1, 8].map(|value| b.constant_bit64(wide, value));
    let (null, length) = (b.constant_null(wide), b.constant_bit32(word, ITEMS as u32));
    let array = b.type_array(wide, length);
    let own_array = b.type_pointer(None, StorageClass::Function, array);

    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    b.begin_block(None)?;
    let own_word = b.type_pointer(None, StorageClass::Function, word);
    let is_wide = |at: usize| at < 4 || at.is_multiple_of(2);
    let number = |b: &mut Builder, at: usize| match is_wide(at) {
        true => b.constant_bit64(wide, at as u64),
        false => b.constant_bit32(word, at as u32),
    };
    let variables: Vec<_> = (0..VARIABLES)
        .map(|at| {
            b.variable(if is_wide(at) { own } else { own_word }, None, StorageClass::Function, None)
        })
        .collect();
    let initialised = b.variable(own, None, StorageClass::Function, Some(null));
    let array = b.variable(own_array, None, StorageClass::Function, None);
    let [data, term] = [1, 2].map(|member| {
        let member = b.constant_bit32(word, member);
        let pointer = b.access_chain(pushed, None, parameters, [member])?;
        b.load(wide, None, pointer, None, [])
    });
    let id = b.load(word, None, index, None, [])?;
    let offset = b.u_convert(wide, None, id)?;
    let offset = b.i_mul(wide, None, offset, eight)?;
    let address = b.i_add(wide, None, data?, offset)?;
    let pointer = b.convert_u_to_ptr(element, None, address)?;
    let racing = MemoryAccess::ALIGNED | MemoryAccess::VOLATILE;
    let value = b.load(wide, None, pointer, Some(racing), [Operand::LiteralBit32(8)])?;
    let is_larger = b.u_greater_than(bool, None, value, one)?;
    let larger = b.select(wide, None, is_larger, value, one)?;
    let real = b.convert_u_to_f(float, None, id)?;
    let square = b.f_mul(float, None, real, real)?;
    b.decorate(square, Decoration::NoContraction, []);
    let square = b.convert_f_to_u(wide, None, square)?;
    let computed = [larger, term?, square, one];
    for (at, &variable) in variables.iter().enumerate() {
        let summand = computed.get(at).copied().unwrap_or_else(|| number(&mut b, at));
        b.store(variable, summand, None, [])?;
    }
    let next = b.id();
    b.branch(next)?;
    b.begin_block(Some(next))?;
    let mut sum = b.load(wide, None, initialised, None, [])?;
    for (at, variable) in variables.into_iter().enumerate() {
        let mut summand =
            b.load(if is_wide(at) { wide } else { word }, None, variable, None, [])?;
        if !is_wide(at) {
            summand = b.u_convert(wide, None, summand)?;
        }
        sum = b.i_add(wide, None, sum, summand)?;
    }
    let kept = b.access_chain(own, None, array, [id])?;
    b.store(kept, sum, None, [])?;
    let sum = b.load(wide, None, kept, None, [])?;
    b.store(pointer, sum, Some(MemoryAccess::ALIGNED), [Operand::LiteralBit32(8)])?;
    b.ret()?;
    b.end_function()?;
    b.entry_point(ExecutionModel::GLCompute, main, ENTRY_NAME, [parameters, index]);
    b.execution_mode(main, ExecutionMode::LocalSize, [ITEMS as u32, 1, 1]);
    let code = bytemuck::cast_slice(&b.module().assemble()).to_vec();
    Ok(Image::new(ImageFormat::SpirvVulkan, code, vec![0, 8, 16]))
}

fn validate(code: &[u32]) {
    let mut command = Command::new("spirv-val");
    let mut child =
        match command.args(["--target-env", "vulkan1.2", "-"]).stdin(Stdio::piped()).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                // Past the harness's capture, so that it is seen.
                let _ = writeln!(io::stderr(), "SKIPPED, no spirv-val");
                return;
            }
            child => child.unwrap(),
        };
    child.stdin.take().unwrap().write_all(bytemuck::cast_slice(code)).unwrap();
    assert!(child.wait().unwrap().success());
}

/// Validates and runs [`sample`], and returns the code that the driver was given.
fn check(device: &VulkanDevice, known: &[KnownBits]) -> Vec<u32> {
    let source = KernelSource {
        name: "test",
        image: &sample().unwrap(),
        group_size: [ITEMS as u32, 1, 1],
        local_bytes: 0,
        specialised: &[],
        known,
        cache: None,
    };
    let code =
        Shader::new(&device.context.shader_properties, &device.probed, &source).unwrap().code;
    validate(&code);

    let ids: [u64; ITEMS] = std::array::from_fn(|id| id as u64);
    let input = |id| id * 0x3_0000_0005;
    let kernel = device.load(&source).unwrap();
    let memory = device.allocate_mapped(size_of_val(&ids) as u64).unwrap();
    let data = memory.host_pointer().unwrap().cast::<[u64; ITEMS]>();
    let mut stream = device.stream().unwrap();
    // SAFETY: the memory is mapped, has a value for each item, and is read after the work is done.
    let found = unsafe {
        data.write(ids.map(input));
        stream.launch(&*kernel, [1; 3], &[0, memory.address(), 1]).unwrap();
        stream.mark(false).unwrap().wait().unwrap();
        data.read()
    };
    let numbers: u64 = (4..VARIABLES as u64).sum();
    assert_eq!(found, ids.map(|id| input(id).max(1) + id * id + 2 + numbers));
    code
}

#[test]
fn each_patch_changes_the_code_and_not_its_results() {
    on_each_adapter(|mut adapter| {
        if !adapter.info.name.starts_with("llvmpipe") {
            return;
        }
        let usual = adapter.shader_properties.clone();
        let mut codes_with = |patches: &[fn(&mut ShaderProperties)]| {
            adapter.shader_properties = usual.clone();
            for patch in patches {
                patch(&mut adapter.shader_properties);
            }
            let device = VulkanDevice::open(&adapter).unwrap();
            [check(&device, &[]), check(&device, &TERM_IS_ONE)]
        };
        let plain = codes_with(&[]);
        for patches in PATCHES.chunks(1).chain([&PATCHES[..]]) {
            let patched = codes_with(patches);
            assert!(patched[0] != plain[0] && patched[1] != plain[1]);
        }
    });
}

#[test]
fn a_parameter_that_is_known_to_be_one_is_hidden_with_the_other_ones() {
    let uses_of_hidden = |known: &[KnownBits]| {
        let code =
            ash::util::read_spv(&mut Cursor::new(sample().unwrap().code_with(known))).unwrap();
        let module = dr::load_words(wide_ones::hide(&code).unwrap()).unwrap();
        let code = &module.functions[0].blocks[0].instructions;
        let hidden = code.iter().find(|it| it.class.opcode == Op::BitwiseOr).unwrap();
        let hidden = Operand::IdRef(hidden.result_id.unwrap());
        let uses = code.iter().filter(|it| it.operands.contains(&hidden));
        uses.map(|it| it.class.opcode).collect::<Vec<_>>()
    };
    assert_eq!(uses_of_hidden(&[]), [Op::Select, Op::Store]);
    assert_eq!(uses_of_hidden(&TERM_IS_ONE), [Op::BitwiseOr, Op::Select, Op::Store]);
}

/// No other test would notice if the suite stopped running the 32-bit offsets that AMD's GPUs take.
#[test]
fn lavapipe_takes_short_offsets() {
    on_each_adapter(|adapter| {
        let is_lavapipe = adapter.info.name.starts_with("llvmpipe");
        assert!(adapter.shader_properties.small_buffers || !is_lavapipe);
    });
}
