//! Small kernels in, images out. The device suite runs what these only read.

mod arithmetic;
mod control_flow;
mod memory;

use rspirv::binary::Disassemble;
use sycl_abi::needs::Need;

use crate::diagnostic::{Fault, Result};
use crate::llvm::{Machine, Module};
use crate::target::Code;
use crate::testing;

/// A kernel in which `%id` is the work-item's id and `%buffer` points to device memory.
fn kernel(body: &str) -> Module {
    testing::parse(&format!(
        "@sycl_local_memory = external addrspace(3) global [0 x i8], align 128
        declare i32 @sycl.hardware_local_id(i32)
        declare i64 @sycl.parameter(i32)
        declare i32 @sycl.specialised_constant(i32)
        declare void @sycl.uniform_barrier()
        define void @main_kernel() {{
        entry:
          %id = call i32 @sycl.hardware_local_id(i32 0)
          %address = call i64 @sycl.parameter(i32 0)
          %buffer = inttoptr i64 %address to ptr addrspace(1)
          {body}
        }}"
    ))
}

fn translate(body: &str) -> Result<Code> {
    super::translate(kernel(body), &Machine::nvptx().unwrap(), &|_, _| Ok(()))
}

struct Image {
    text: String,
    needs: Vec<Need>,
}

impl Image {
    fn of(body: &str) -> Self {
        let Code { bytes, needs } = translate(body).unwrap();
        let module = rspirv::dr::load_bytes(bytes).unwrap();
        let lines: Vec<_> = module.all_inst_iter().map(Disassemble::disassemble).collect();
        Self { text: lines.join("\n"), needs: needs.iter().collect() }
    }

    fn count(&self, text: &str) -> usize {
        self.text.matches(text).count()
    }
}

#[test]
fn a_guarded_copy() {
    let image = Image::of(
        "%n = call i32 @sycl.specialised_constant(i32 0)
        %inside = icmp ult i32 %id, %n
        br i1 %inside, label %copy, label %end
        copy:
        %index = zext i32 %id to i64
        %from = getelementptr float, ptr addrspace(1) %buffer, i64 %index
        %x = load float, ptr addrspace(1) %from, align 4, !invariant.load !{}
        %y = fmul float %x, 3.0
        %to = getelementptr i8, ptr addrspace(1) %from, i64 4096
        store float %y, ptr addrspace(1) %to, align 4
        br label %end
        end: ret void",
    );
    assert_eq!(image.needs, []);
    insta::assert_snapshot!(image.text);
}

#[test]
fn what_has_no_form_is_an_internal_error() {
    for body in [
        "%x = call float @llvm.sin.f32(float 1.0)",
        "%x = zext i32 %id to i128",
        "%x = load <2 x i32>, ptr addrspace(1) %buffer",
        "%x = frem float 1.0, 3.0",
        "%x = atomicrmw fmax ptr addrspace(1) %buffer, float 1.0 monotonic",
        "%x = call i32 @sycl.hardware_local_id(i32 %id)",
    ] {
        let error = translate(&format!("{body}\nret void")).err().expect(body);
        assert_eq!(error.fault, Fault::Internal, "{body}");
    }
}
