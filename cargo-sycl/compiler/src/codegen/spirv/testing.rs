//! Small kernels, and their images as text, for the tests of both flavours.

use rspirv::binary::Disassemble;
use sycl_abi::features::DeviceFeature;

use crate::codegen::gpu::{Code, Gpu, Kernel};
use crate::diagnostic::Result;
use crate::llvm::{Machine, Module};
use crate::testing;

/// A kernel in which `%id` is the work-item's id and `%buffer` points to device memory.
pub(super) fn kernel(body: &str) -> Module {
    testing::parse(&format!(
        "@sycl_local_memory = external addrspace(3) global [0 x i8], align 128
        declare i32 @sycl.hardware_local_id(i32)
        declare i64 @sycl.parameter(i32)
        declare i32 @sycl.specialised_constant(i32)
        declare i32 @sycl.shuffle(i32, i32)
        declare i32 @sycl.sub_group_width()
        declare void @sycl.uniform_barrier()
        declare void @sycl.assume_local_barriers()
        define void @main_kernel() {{
        entry:
          %id = call i32 @sycl.hardware_local_id(i32 0)
          %address = call i64 @sycl.parameter(i32 0)
          %buffer = inttoptr i64 %address to ptr addrspace(1)
          {body}
        }}"
    ))
}

pub(super) fn translate(target: &impl Gpu, body: &str) -> Result<Code> {
    let (module, workarounds) = (kernel(body), target.workarounds());
    let machine = Machine::nvptx().unwrap();
    target.emit(Kernel {
        module,
        parameters: 1,
        machine: &machine,
        workarounds,
        done: &|_, _| Ok(()),
    })
}

pub(super) struct Image {
    pub(super) text: String,
    pub(super) needs: Vec<DeviceFeature>,
}

impl Image {
    pub(super) fn new(target: &impl Gpu, body: &str) -> Self {
        let Code { bytes, needs } = translate(target, body).unwrap();
        let module = rspirv::dr::load_bytes(bytes).unwrap();
        let lines: Vec<_> = module.all_inst_iter().map(Disassemble::disassemble).collect();
        Self { text: lines.join("\n"), needs: needs.iter().collect() }
    }

    pub(super) fn count(&self, text: &str) -> usize {
        self.text.matches(text).count()
    }
}
