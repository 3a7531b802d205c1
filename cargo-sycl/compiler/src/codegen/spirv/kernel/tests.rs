//! Tests that inspect the SPIR-V of small kernels. The device suite runs such code.

use rspirv::binary::Disassemble;
use sycl_abi::features::DeviceFeature;

use sycl_abi::table::TableError;
use sycl_abi::table::spirv::{Constants, specialise_kernel};

use crate::codegen::spirv::testing::{Image, translate};

fn image(body: &str) -> Image {
    Image::new(&super::SpirvKernel, &format!("{body}\nret void"))
}

#[test]
fn a_pointer_that_a_loop_advances_keeps_its_class() {
    let image = image(
        "br label %again
        again:
        %at = phi ptr addrspace(1) [%buffer, %entry], [%next, %again]
        %x = load float, ptr addrspace(1) %at, align 4
        %next = getelementptr float, ptr addrspace(1) %at, i32 %id
        %more = fcmp olt float %x, 3.0
        br i1 %more, label %again, label %end
        end: store i8 1, ptr addrspace(1) %at",
    );
    assert_eq!(image.needs, [DeviceFeature::Storage8]);
    insta::assert_snapshot!(image.text);
}

#[test]
fn a_pointer_is_generic_only_where_two_classes_merge() {
    let select = |other| {
        image(&format!(
            "%a = alloca i32  %b = alloca i32  %few = icmp eq i32 %id, 3
            %global = addrspacecast ptr addrspace(1) %buffer to ptr
            %either = select i1 %few, ptr %a, ptr {other}
            store volatile i32 1, ptr %either"
        ))
    };
    assert_eq!(select("%b").count("Generic"), 0);
    assert_eq!(select("%global").count("OpPtrCastToGeneric"), 2);
    assert_eq!(select("%global").count("OpCapability GenericPointer"), 1);
}

#[test]
fn an_index_is_a_sum_that_is_widened_with_its_sign() {
    let image = image(
        "%row = trunc i64 %address to i32  %index = or disjoint i32 %row, %id
        %wide = zext nneg i32 %index to i64
        %at = getelementptr float, ptr addrspace(1) %buffer, i64 %wide
        %own = getelementptr float, ptr addrspace(3) @sycl_local_memory, i32 %id
        %x = load float, ptr addrspace(3) %own  store float %x, ptr addrspace(1) %at",
    );
    assert_eq!(["OpIAdd", "OpBitwiseOr", "OpSConvert"].map(|op| image.count(op)), [1, 0, 1]);
}

#[test]
fn only_a_test_that_a_whole_group_can_pass_has_its_code_copied() {
    let stores = |end| {
        let image = image(&format!(
            "%first = trunc i64 %address to i32  %index = add i32 %first, %id
            %own = load i32, ptr addrspace(1) %buffer
            %inside = icmp ult i32 %index, {end}  br i1 %inside, label %body, label %done
            body: store i32 %index, ptr addrspace(1) %buffer  br label %done
            done:"
        ));
        image.count("OpStore")
    };
    assert_eq!(["1000", "%own"].map(stores), [2, 1]);
}

#[test]
fn a_wide_atomic_needs_only_its_own_kind_of_memory() {
    let needs = |pointer| image(&format!("%x = atomicrmw add {pointer}, i64 1 monotonic")).needs;
    assert_eq!(needs("ptr addrspace(1) %buffer"), [DeviceFeature::GlobalAtomics64]);
    assert_eq!(needs("ptr addrspace(3) @sycl_local_memory"), [DeviceFeature::LocalAtomics64]);
}

#[test]
fn only_a_division_of_f32_may_need_correction() {
    let divide = |ty| {
        image(&format!(
            "%x = load {ty}, ptr addrspace(1) %buffer  %y = fdiv {ty} 3.0, %x
            store {ty} %y, ptr addrspace(1) %buffer"
        ))
    };
    assert_eq!(divide("float").count("OpFunctionCall"), 1);
    assert_eq!(divide("double").count("OpFunctionCall"), 0);
    assert_eq!(divide("double").needs, [DeviceFeature::Float64]);
}

#[test]
fn specialising_leaves_plain_constants() {
    let body = "%n = call i32 @sycl.specialised_constant(i32 0)
        store i32 %n, ptr addrspace(3) @sycl_local_memory  ret void";
    let code = translate(&super::SpirvKernel, body).unwrap().bytes;
    let constants = Constants {
        group_size: [64, 1, 1],
        launched_size: [8, 4, 2],
        sub_group_size: 16,
        local_bytes: 396,
        exact: false,
        specialised: &[77],
    };
    let words = specialise_kernel(&code, &constants).unwrap();
    let text = rspirv::dr::load_words(words).unwrap().disassemble();
    assert!(!text.contains("Spec") && text.contains("LocalSize 8 4 2"), "{text}");
    assert!(text.contains(" 77\n") && text.contains(" 100\n"), "{text}");

    let too_few = Constants { specialised: &[], ..constants };
    assert_eq!(specialise_kernel(&code, &too_few), Err(TableError::Damaged));
    assert_eq!(specialise_kernel(&code[..24], &constants), Err(TableError::Damaged));
}

#[test]
fn a_kernel_with_a_barrier_hides_float_negations() {
    let with = |barrier: &str, operation: &str| {
        let image = image(&format!(
            "%x = load float, ptr addrspace(1) %buffer  %y = uitofp i64 %address to float
            %n = call i32 @sycl.specialised_constant(i32 0)  %is_set = icmp eq i32 %n, 1
            %factor = sitofp i32 %n to float  %either = select i1 %is_set, float -1.0, float %y
            %r = {operation}  %s = fadd float %r, %y  {barrier}
            store float %s, ptr addrspace(1) %buffer"
        ));
        ["OpFNegate", "OpBitwiseXor"].map(|op| image.count(op))
    };
    let barrier = "call void @sycl.uniform_barrier()";
    assert_eq!([with("", "fneg float %x"), with(barrier, "fneg float %x")], [[1, 0], [0, 1]]);
    let times = |factor| with(barrier, &format!("fmul float %x, {factor}"))[1];
    assert_eq!(["%factor", "%either", "%y", "2.0"].map(times), [1, 1, 0, 0]);
}

#[test]
fn a_join_of_uniform_values_is_made_to_depend_on_ids() {
    let is_mixed = |value| {
        let image = image(&format!(
            "%few = icmp ult i32 %id, 3  br i1 %few, label %left, label %right
            left: store i32 1, ptr addrspace(1) %buffer  br label %join
            right: store i32 2, ptr addrspace(1) %buffer  br label %join
            join: %chosen = phi i32 [7, %left], [{value}, %right]
            store i32 %chosen, ptr addrspace(3) @sycl_local_memory"
        ));
        image.count("OpBitwiseXor") > 0
    };
    assert_eq!(["9", "%id"].map(is_mixed), [true, false]);
}

#[test]
fn with_sub_groups_only_a_select_of_unlike_variables_goes_through_an_integer() {
    let integers = |other| {
        let code = format!(
            "%a = alloca i32  %b = alloca {other}  %few = icmp eq i32 %id, 3
            %either = select i1 %few, ptr %a, ptr %b
            %x = call i32 @sycl.shuffle(i32 %id, i32 0)  store volatile i32 %x, ptr %either"
        );
        image(&code).count("OpConvertPtrToU")
    };
    assert_eq!(["i32", "[7 x i32]"].map(integers), [0, 2]);
}

#[test]
fn specialising_sets_the_sub_group_size_for_the_kernel_and_for_the_driver() {
    let body = "%n = call i32 @sycl.sub_group_width()
        store i32 %n, ptr addrspace(3) @sycl_local_memory  ret void";
    let code = translate(&super::SpirvKernel, body).unwrap().bytes;
    let constants = Constants {
        group_size: [128, 1, 1],
        launched_size: [128, 1, 1],
        sub_group_size: 64,
        local_bytes: 4,
        exact: false,
        specialised: &[],
    };
    let words = specialise_kernel(&code, &constants).unwrap();
    let text = rspirv::dr::load_words(words).unwrap().disassemble();
    assert!(text.contains("SubgroupSize 64\n") && text.contains("  64\n"), "{text}");
}
