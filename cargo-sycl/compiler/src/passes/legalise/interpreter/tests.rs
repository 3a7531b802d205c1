use super::region::Region;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Executable, Memory, Module};
use crate::passes::kernel::text;
use crate::testing::parse;
use crate::transform::demote;

/// `%memory` holds the address of the bytecode, then the input, then room for results.
fn kernel(body: &str) -> Module {
    let body = body.replace("ENTER", "call void @sycl.enter_text()");
    parse(&format!(
        "declare void @sycl.enter_text() declare void @sycl.leave_text()
         declare void @sycl.bytecode(i64, i64) declare void @sycl.uniform_barrier()
         define void @main_kernel(ptr %argument) {{
           start: %memory = freeze ptr %argument  %code = load i64, ptr %memory
           call void @sycl.bytecode(i64 %code, i64 0)
           %at = getelementptr i64, ptr %memory, i64 1  %input = load i32, ptr %at
           %out = getelementptr i64, ptr %memory, i64 2
           {}
         }}",
        body.replace("LEAVE", "call void @sycl.leave_text()")
    ))
}

/// Two stretches of formatting code, with a compiled loop between them. The phis permute their values, one instruction
/// has three constant inputs, and values are live in both directions.
const TWO_PARTS: &str = "
    %odd = trunc i32 %input to i1  ENTER  br label %turn
    turn: %a = phi i32 [%input, %start], [%b, %turn]  %b = phi i32 [7, %start], [%c, %turn]
    %c = phi i32 [-9, %start], [%a, %turn]  %n = phi i8 [0, %start], [%m, %turn]
    %place = getelementptr [3 x i32], ptr %out, i8 %n, i64 1
    %product = mul i32 %a, %b  store i32 %product, ptr %place
    %m = add i8 %n, 1  %more = icmp slt i8 %m, 5  br i1 %more, label %turn, label %turned
    turned: %f = sitofp i32 %c to float  br i1 %odd, label %between, label %end
    between: LEAVE  br label %own
    own: %sum = phi i32 [%b, %between], [%next, %own]  %next = add i32 %sum, %input
    %small = icmp ult i32 %next, 1000  br i1 %small, label %own, label %again
    again: BARRIER  ENTER
    %three = call float @llvm.fma.f32(float 2.0, float 3.0, float 5.0)  %g = fmul float %f, %three
    %bits = bitcast float %g to i32  %mixed = xor i32 %bits, %next  br label %end
    end: %result = phi i32 [%a, %turned], [%mixed, %again]  LEAVE
    store i32 %result, ptr %out  ret void";

fn results(module: Module, bytecode: &[u8]) -> Vec<Memory> {
    text::unmark(&module);
    Builtin::Barrier.calls(&module).into_iter().for_each(|barrier| barrier.erase());
    builtin::kernel(&module).set_name("run");
    let executable = Executable::new(module);
    let run = |input: u32| {
        let mut memory = Memory([0; _]);
        memory.0[..8].copy_from_slice(&bytecode.as_ptr().expose_provenance().to_le_bytes());
        memory.0[8..12].copy_from_slice(&input.to_le_bytes());
        executable.run(memory)
    };
    [2, 3, 77, u32::MAX].map(run).into()
}

#[test]
fn bytecode_computes_what_the_code_did() {
    for barrier in ["", "call void @sycl.uniform_barrier()"] {
        let compiled = kernel(&TWO_PARTS.replace("BARRIER", barrier));
        let interpreted = compiled.clone();
        let bytecode = super::interpret_regions(&interpreted, 0, false);
        demote::run(builtin::kernel(&interpreted));
        assert!(!bytecode.is_empty());
        assert_eq!(results(interpreted, &bytecode), results(compiled, &bytecode));
    }
}

#[test]
fn a_handler_drops_the_flags_of_its_first_instruction() {
    let compiled = kernel(
        "ENTER  br label %text
         text: %low = and i32 %input, 1  %a = or disjoint i32 %low, 2  %b = or i32 %a, %input
         %c = zext nneg i32 %a to i64  %d = zext i32 %b to i64
         %e = add nuw nsw i64 %c, %d  %f = add i64 %e, -1  %g = lshr exact i64 256, %c
         %less = icmp samesign ult i64 %g, %c  %h = select i1 %less, i64 %f, i64 %e  br label %end
         end: LEAVE  store i64 %h, ptr %out  ret void",
    );
    assert!(!super::interpret_regions(&compiled, 0, false).is_empty());
    let code = compiled.to_string();
    for flag in ["disjoint", "nneg", "nsw", "exact", "samesign"] {
        assert!(!code.contains(flag), "{flag}: {code}");
    }
}

#[test]
fn regions_share_an_interpreter_unless_work_items_must_reconverge() {
    let regions = |barrier: &str, has_spin_loop| {
        Region::all(builtin::kernel(&kernel(&TWO_PARTS.replace("BARRIER", barrier))), has_spin_loop)
            .len()
    };
    assert_eq!(regions("", false), 1);
    assert_eq!(regions("", true), 3);
    assert_eq!(regions("call void @sycl.uniform_barrier()", false), 3);
}

#[test]
fn a_cheap_region_stays_compiled() {
    assert!(
        super::interpret_regions(
            &kernel(&TWO_PARTS.replace("BARRIER", "")),
            text::HIGH_COST,
            false
        )
        .is_empty()
    );
}
