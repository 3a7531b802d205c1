use sycl_abi::features::DeviceFeature;
use sycl_abi::table::spirv::{
    PRIVATE_BYTES_CONSTANT, SCRATCH_CONSTANT, SMALL_BUFFERS_CONSTANT, default_of,
};

use super::{Image, translate};
use crate::diagnostic::DiagnosticKind;

#[test]
fn work_group_words_are_a_base_and_a_constant() {
    let image = Image::of(
        "%row = shl i32 %id, 6
        %byte = or disjoint i32 %row, 8
        %at = getelementptr i8, ptr addrspace(3) @sycl_local_memory, i32 %byte
        %x = load i64, ptr addrspace(3) %at, align 8
        store i64 %x, ptr addrspace(1) %buffer
        ret void",
    );
    assert_eq!(image.count("OpShiftRightArithmetic"), 0);
    insta::assert_snapshot!(image.text);
}

#[test]
fn a_byte_of_work_group_memory_is_stored_without_its_neighbours() {
    let image = Image::of(
        "%at = getelementptr i8, ptr addrspace(3) @sycl_local_memory, i32 %id
        store i8 7, ptr addrspace(3) %at
        ret void",
    );
    assert_eq!(["OpAtomicAnd", "OpAtomicOr", "OpStore"].map(|op| image.count(op)), [1, 1, 0]);
}

#[test]
fn needs_follow_the_accesses() {
    let local = "ptr addrspace(3) @sycl_local_memory";
    let buffer = "ptr addrspace(1) %buffer";
    let cases: [(_, &[DeviceFeature]); 6] = [
        (format!("store i32 1, {buffer}, align 1"), &[DeviceFeature::Storage8]),
        (format!("store i64 1, {buffer}, align 2"), &[DeviceFeature::Storage16]),
        (format!("store i64 1, {local}, align 1"), &[]),
        (format!("atomicrmw add {buffer}, i8 1 monotonic"), &[]),
        (format!("atomicrmw add {buffer}, i64 1 monotonic"), &[DeviceFeature::GlobalAtomics64]),
        (format!("atomicrmw nand {local}, i64 1 monotonic"), &[DeviceFeature::LocalAtomics64]),
    ];
    for (access, needs) in cases {
        assert_eq!(Image::of(&format!("{access}\nret void")).needs, needs, "{access}");
    }
}

#[test]
fn only_variables_that_one_access_may_touch_share_an_array() {
    let image = Image::of(
        "%a = alloca [2 x i32]
        %b = alloca [3 x i32]
        %c = alloca [7 x i32]
        %first = icmp eq i32 %id, 0
        %either = select i1 %first, ptr %a, ptr %b
        store i32 1, ptr %either
        store i32 2, ptr %c
        ret void",
    );
    assert_eq!((image.count("OpTypeArray"), image.count("OpSelectionMerge")), (2, 0));
}

#[test]
fn a_loaded_pointer_may_be_any_that_escaped() {
    let through = |escape: &str| {
        Image::of(&format!(
            "{escape}
            %pointer = load ptr, ptr addrspace(1) %buffer
            store i32 1, ptr %pointer
            ret void"
        ))
    };
    assert_eq!(through("").count("OpSelectionMerge"), 0);
    let local = "addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)";
    let escapes = format!(
        "%own = alloca i32
        store ptr %own, ptr addrspace(1) %buffer
        store i64 ptrtoint (ptr {local} to i64), ptr addrspace(1) %buffer"
    );
    assert_eq!(through(&escapes).count("OpSelectionMerge"), 2);
}

#[test]
fn a_private_pointer_may_also_be_empty_or_unknown() {
    let tests_of_its_address = |other: &str| {
        let image = Image::of(&format!(
            "%variable = alloca [4 x i32]
            %own = addrspacecast ptr %variable to ptr addrspace(5)
            %other = {other}
            %narrow = addrspacecast ptr %other to ptr addrspace(5)
            %first = icmp eq i32 %id, 0
            %either = select i1 %first, ptr addrspace(5) %own, ptr addrspace(5) %narrow
            store i32 %id, ptr addrspace(5) %own
            %x = load i32, ptr addrspace(5) %either
            store i32 %x, ptr addrspace(1) %buffer
            ret void"
        ));
        image.count("OpSelectionMerge")
    };
    assert_eq!(tests_of_its_address("inttoptr i64 4 to ptr"), 0);
    assert_eq!(tests_of_its_address("load ptr, ptr addrspace(1) %buffer"), 1);
}

#[test]
fn buffers_are_coherent_only_where_items_may_pass_data() {
    let load = "%x = load i32, ptr addrspace(1) %buffer
        store i32 %x, ptr addrspace(3) @sycl_local_memory";
    let store = "store i32 %id, ptr addrspace(1) %buffer";
    let barrier = "call void @sycl.uniform_barrier()";
    let coherent = |steps: &[&str]| {
        Image::of(&format!("{}\nret void", steps.join("\n"))).count("Coherent") > 0
    };
    assert!(!coherent(&[load, store]));
    assert!(!coherent(&[load, barrier, store]));
    assert!(coherent(&[store, barrier, load]));
    assert!(coherent(&[store, "fence release"]));
    let promise = "call void @sycl.assume_local_barriers()";
    assert!(!coherent(&[promise, store, barrier, load]));
    assert!(coherent(&[promise, store, "fence release"]));
}

#[test]
fn orderings_become_fences() {
    let fences = |orderings: &str| {
        let swap = format!("cmpxchg ptr addrspace(1) %buffer, i32 0, i32 1 {orderings}\nret void");
        Image::of(&swap).count("OpMemoryBarrier")
    };
    let orderings =
        ["monotonic monotonic", "monotonic acquire", "release monotonic", "seq_cst seq_cst"];
    assert_eq!(orderings.map(fences), [0, 1, 1, 2]);
}

#[test]
fn variables_that_outgrow_their_window_are_refused() {
    let error = translate("%huge = alloca [268435456 x i8]\nstore i8 1, ptr %huge\nret void");
    let error = error.err().unwrap();
    assert_eq!(error.kind, DiagnosticKind::Unsupported);
}

#[test]
fn large_variables_also_or_only_lie_in_scratch_memory() {
    let forms = |bytes: u32| {
        let body = format!(
            "%large = alloca [{bytes} x i8], align 4
            %at = getelementptr i32, ptr %large, i32 %id
            store i32 1, ptr %at
            ret void"
        );
        let code = translate(&body).unwrap().bytes;
        assert_eq!(default_of(&code, PRIVATE_BYTES_CONSTANT), Some(bytes));
        (Image::of(&body).count("OpTypeArray"), default_of(&code, SCRATCH_CONSTANT))
    };
    // Scratch memory is an array of arrays.
    assert_eq!([1 << 10, 1 << 16, 1 << 17].map(forms), [(1, None), (3, Some(0)), (2, Some(1))]);
}

/// lavapipe loads from a uniform address even if no lane is active.
#[test]
fn a_load_from_a_variable_or_a_buffer_is_scattered_in_both_forms() {
    let image = Image::of(
        "%large = alloca [300 x i32]
        %first = icmp eq i32 %id, 0
        %global = addrspacecast ptr addrspace(1) %buffer to ptr
        %either = select i1 %first, ptr %large, ptr %global
        %x = load i32, ptr %either, align 4
        store i32 %x, ptr addrspace(1) %buffer
        ret void",
    );
    let first_choice = image.text.lines().find(|line| line.contains("OpSelect ")).unwrap();
    let zero = first_choice.split_whitespace().next().unwrap();
    let adds_zero =
        |line: &&str| line.contains("OpIAdd") && line.split_whitespace().last() == Some(zero);
    assert_eq!(image.text.lines().filter(adds_zero).count(), 2, "{}", image.text);
}

#[test]
fn an_offset_is_short_only_if_it_cannot_be_negative_or_far_past_the_buffer() {
    let is_short = |extension: &str, flags: &str, constant: i32| {
        let body = format!(
            "%index = {extension} i32 %id to i64
            %row = getelementptr {flags} [4 x i32], ptr addrspace(1) %buffer, i64 %index
            %element = getelementptr {flags} i32, ptr addrspace(1) %row, i64 %index
            %at = getelementptr i8, ptr addrspace(1) %element, i64 {constant}
            store i32 1, ptr addrspace(1) %at
            ret void"
        );
        default_of(&translate(&body).unwrap().bytes, SMALL_BUFFERS_CONSTANT).is_some()
    };
    assert!(is_short("zext", "", 0) && is_short("sext", "inbounds nuw", 4));
    assert!(!is_short("sext", "", 0) && !is_short("sext", "inbounds", 0));
    assert!(is_short("zext", "", -65536) && !is_short("zext", "", -65540));
}
