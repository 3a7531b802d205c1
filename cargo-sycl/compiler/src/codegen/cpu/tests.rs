//! Tests of what the device suite cannot see: the form of the code, and instruction sets that the host cannot run.

use sycl_abi::table::cpu::{Header, InstructionSet};

use super::Cpu;
use crate::codegen::{PreparedVariant, StageCache, Target};
use crate::ir::local_memory::Layout;
use crate::passes::optimise::gpu::AccessTuning;
use crate::stages::Stages;
use crate::testing::parse;

/// The header of a kernel's image in groups of 64, and its IR after `stage`. The kernel's `body` ends in
/// `%done`, and has the buffer `%data`, the argument `%n` and the item's `%id`.
fn lower(set: InstructionSet, body: &str, stage: &str) -> (Header, String) {
    let body = body.replace("BARRIER", "call void @sycl.checked_barrier(i32 0)");
    let module = parse(&format!(
        "declare i64 @sycl.local_id(i32) declare ptr @sycl.global_address(i64)
         declare void @sycl.checked_barrier(i32) convergent  declare void @sycl.fail(i32)
         define void @main_kernel(ptr %arguments) convergent {{
           start: %handle = load i64, ptr %arguments
           %data = call ptr @sycl.global_address(i64 %handle)
           %second = getelementptr i8, ptr %arguments, i64 8  %n = load i64, ptr %second
           %id = call i64 @sycl.local_id(i32 0)
           %own = getelementptr float, ptr %data, i64 %id
           {body}  br label %done
           done: ret void
         }}"
    ));
    let folder = tempfile::tempdir().unwrap();
    let (stages, group_size) = (&Stages::new(Some(folder.path()), "k"), Some([64, 1, 1]));
    let variant = PreparedVariant {
        wide: &module,
        narrow: &module,
        is_guarded: true,
        tuning: AccessTuning::None,
        layout: Layout::default(),
        group_size,
        stages,
        name: "",
    };
    let image = Cpu(set)
        .compile(&variant, Cpu(set).workarounds(), &mut StageCache::default())
        .unwrap()
        .image;
    let mut files = folder.path().join("k").read_dir().unwrap().map(|file| file.unwrap().path());
    let file = files.find(|file| file.to_str().unwrap().ends_with(stage)).unwrap();
    let text = std::fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.starts_with("declare")).collect::<Vec<_>>();
    (Header::of(&image.code).unwrap(), code.join("\n"))
}

fn vectorised(body: &str) -> (Header, String) {
    lower(InstructionSet::Avx512, body, "vectorise.ll")
}

#[test]
fn a_uniform_loop_stays_scalar_around_contiguous_accesses() {
    let (_, code) = vectorised(
        "br label %turn
         turn: %k = phi i64 [0, %start], [%next, %turn]  %sum = phi float [0.0, %start], [%new, %turn]
         %at = getelementptr float, ptr %own, i64 %k  %x = load float, ptr %at
         %new = fadd float %sum, %x  %next = add i64 %k, 64
         %more = icmp ult i64 %next, %n  br i1 %more, label %turn, label %after
         after: store float %new, ptr %own",
    );
    assert!(code.contains("phi i64") && code.contains("load <16 x float>"), "{code}");
    assert!(!code.contains("@llvm.masked") && !code.contains("<16 x i"), "{code}");
}

#[test]
fn a_buffer_is_accessed_without_a_mask_when_all_lanes_are_active() {
    let (_, code) = vectorised(
        "%inside = icmp ult i64 %id, %n  br i1 %inside, label %body, label %done
         body: %x = load float, ptr %own  %y = fadd float %x, 1.0  store float %y, ptr %own",
    );
    let forms = ["= load <16 x float>", "store <16 x float>", "masked.load", "masked.store"];
    assert!(forms.iter().all(|form| code.contains(form)), "{code}");
}

#[test]
fn a_clamped_index_is_gathered_only_at_the_edge() {
    let (_, code) = vectorised(
        "%index = call i64 @llvm.umin.i64(i64 %id, i64 %n)
         %at = getelementptr float, ptr %data, i64 %index
         %x = load float, ptr %at  store float %x, ptr %own",
    );
    assert!(code.contains("load <16 x float>") && code.contains("masked.gather"), "{code}");
}

#[test]
fn only_what_cannot_be_rematerialised_is_spilled() {
    let (header, _) = vectorised(
        "%x = load float, ptr %own  %far = getelementptr float, ptr %own, i64 %n
         BARRIER  store float %x, ptr %far",
    );
    assert_eq!((header.lanes, header.packet_bytes, header.has_barriers), (16, 64, 1));
}

#[test]
fn a_barrier_that_lanes_reach_in_different_iterations_needs_a_dispatch_loop() {
    let (_, code) = vectorised(
        "br label %turn
         turn: %x = load volatile float, ptr %own  %late = fcmp olt float %x, 0.0
         br i1 %late, label %turn, label %meet
         meet: BARRIER  %word = load i64, ptr %second  %again = icmp eq i64 %word, 0
         br i1 %again, label %turn, label %after
         after:",
    );
    assert!(code.contains("sycl.dispatch_memory"), "{code}");
}

#[test]
fn a_kernel_that_takes_locks_runs_an_item_at_a_time() {
    assert_eq!(vectorised("%old = atomicrmw xchg ptr %own, i32 1 acquire").0.lanes, 1);
}

#[test]
fn every_instruction_set_links_its_constants_and_imports() {
    let body = "%x = load float, ptr %own  %whole = call float @llvm.floor.f32(float %x)
        %place = uitofp i64 %id to float
        %y = call float @llvm.fma.f32(float %whole, float %place, float 0x3FB99999A0000000)
        %fits = icmp ult i64 %id, %n  br i1 %fits, label %write, label %fail
        fail: call void @sycl.fail(i32 0)  unreachable
        write: store float %y, ptr %own";
    let instructions = ["fmaf", "ps\t%ymm", "ps\t%zmm", "fmla\tv"];
    for (set, instruction) in InstructionSet::ALL.into_iter().zip(instructions) {
        let (header, assembly) = lower(set, body, ".s");
        assert_eq!(header.lanes, set.lanes().into());
        assert!(assembly.contains(instruction) && assembly.contains(".LCPI"), "{assembly}");
    }
}
