//! Tests that inspect the SPIR-V of small kernels. The device suite runs such code.

mod arithmetic;
mod memory;

use super::SpirvVulkan;
use crate::codegen::gpu::Code;
use crate::codegen::spirv::testing::{self, Image};
use crate::diagnostic::{DiagnosticKind, Result};

fn translate(body: &str) -> Result<Code> {
    testing::translate(&SpirvVulkan, body)
}

impl Image {
    pub(crate) fn of(body: &str) -> Self {
        Self::new(&SpirvVulkan, body)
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
fn an_untranslatable_instruction_is_an_internal_error() {
    let body = "%x = call i32 @sycl.hardware_local_id(i32 %id)
        store i32 %x, ptr addrspace(1) %buffer
        ret void";
    assert_eq!(translate(body).err().unwrap().kind, DiagnosticKind::Internal);
}
