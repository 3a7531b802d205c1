//! An opaque zero must be added only where it is needed, and must survive a driver's optimiser, for which LLVM's stands
//! in.

use sycl_abi::table::ImageFormat;

use crate::codegen;
use crate::ir::builtin::Builtin;
use crate::llvm::{Machine, Module};
use crate::testing::parse;

/// `body` has the pointers `%p` and `%q`, and the numbers `%n` and `%k`.
fn opaque(body: &str) -> Module {
    let mut module = parse(&format!(
        "declare i64 @sycl.parameter(i32) memory(none) nounwind willreturn
         declare i32 @sycl.ballot(i1, i32)
         declare void @use(...)
         define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n, i8 %k) {{
           start: %first = call i64 @sycl.parameter(i32 0)
           {body}
           ret void
         }}"
    ));
    let workarounds = codegen::target(ImageFormat::SpirvVulkan).workarounds();
    super::floats(&module, workarounds);
    super::integers(&mut module, &Machine::nvptx().unwrap(), workarounds).unwrap();
    module
}

/// How many distinct opaque zeros are left in `body` after the workarounds and optimisation.
fn zeros(body: &str) -> usize {
    let mut module = opaque(body);
    let questions = Builtin::NeedsOpaqueZeros.calls(&module);
    questions.into_iter().for_each(|question| question.replace(module.bool(true)));
    module.run("function(reassociate,instcombine<no-verify-fixpoint>,gvn,adce)", None).unwrap();
    module.function("sycl.parameter").unwrap().calls().iter().map(|it| it.users().len()).sum()
}

#[test]
fn the_zeros_of_two_narrow_loads_do_not_cancel() {
    for operation in ["xor", "add", "mul"] {
        let body = format!(
            "%a = load i8, ptr addrspace(1) %p  %b = load i8, ptr addrspace(1) %q
             %c = zext i8 %a to i32  %d = zext i8 %b to i32
             %both = {operation} i32 %c, %d  call void (...) @use(i32 %both)"
        );
        assert_eq!(zeros(&body), 1, "{operation}");
    }
}

#[test]
fn only_a_factor_that_could_look_negative_is_hidden() {
    let hidden = |product: &str| {
        zeros(&format!(
            "%x = load i32, ptr addrspace(1) %p
             %signed = sext i32 %x to i64  %unsigned = zext i32 %x to i64  br label %turn
             turn: %i = phi i32 [-9, %start], [%next, %turn]  %counter = sext i32 %i to i64
             %product = {product}  call void (...) @use(i64 %product)
             %next = add i32 %i, 1  %more = icmp slt i32 %next, %n  br i1 %more, label %turn, label %end
             end:"
        ))
    };
    for product in
        ["shl i64 %signed, 31", "mul i64 %counter, 2147483648", "shl i64 %signed, %counter"]
    {
        assert_eq!(hidden(product), 1, "{product}");
    }
    for product in ["shl i64 %signed, 30", "shl i64 %unsigned, 31", "mul i64 %counter, 12"] {
        assert_eq!(hidden(product), 0, "{product}");
    }
}

#[test]
fn a_zero_is_hidden_only_in_a_select_of_constants() {
    let hidden = |other: &str| {
        zeros(&format!(
            "%c = icmp eq i32 %n, 0  %x = load float, ptr addrspace(1) %p
             %r = select i1 %c, float {other}, float -0.0  call void (...) @use(float %r)"
        ))
    };
    assert_eq!(["-1.0", "%x"].map(hidden), [1, 0]);
}

#[test]
fn a_zero_is_hidden_in_a_phi_with_another_constant() {
    let hidden = |other: &str| {
        zeros(&format!(
            "%x = load float, ptr addrspace(1) %p  switch i32 %n, label %arm [i32 1, label %end i32 2, label %end]
             arm: call void (...) @use()  br label %end
             end: %r = phi float [-0.0, %start], [-0.0, %start], [{other}, %arm]  call void (...) @use(float %r)"
        ))
    };
    assert_eq!(["-1.0", "%x"].map(hidden), [1, 0]);
}

#[test]
fn a_narrow_difference_that_ends_a_loop_keeps_both_zeros() {
    let body = "br label %turn
        turn: %i = phi i8 [%k, %start], [%next, %turn]
          %next = sub i8 %i, 3  %wrapped = icmp ugt i8 %next, %k
          br i1 %wrapped, label %done, label %turn
        done: call void (...) @use(i8 %i)";
    assert_eq!(zeros(body), 2);
}

/// A loop whose `iteration` has the induction variable `%i`, and computes the index `%at` of a store.
fn zeros_in_index(iteration: &str) -> usize {
    zeros(&format!(
        "%own = alloca [64 x i32]  br label %head
         head: %i = phi i32 [0, %start], [%next, %end]  %last = phi i32 [0, %start], [%at, %end]
           %is_third = icmp eq i32 %i, 3
           {iteration}
           %element = getelementptr i32, ptr %own, i32 %at  store i32 %i, ptr %element
           %next = add i32 %i, 1  %more = icmp ult i32 %next, %n
           br i1 %more, label %head, label %done
         done: call void (...) @use(ptr %own)"
    ))
}

#[test]
fn only_an_index_that_follows_counters_is_not_hidden() {
    assert_eq!(zeros_in_index("br label %end  end: %at = mul i32 %i, 3"), 0);
    assert_eq!(zeros_in_index("br label %end  end: %at = select i1 %is_third, i32 4, i32 0"), 1);
    let set_once = "br i1 %is_third, label %set, label %end
        set: br label %end
        end: %at = phi i32 [%last, %head], [4, %set]";
    assert_eq!(zeros_in_index(set_once), 1);
}

#[test]
fn a_counter_is_hidden_as_an_index_after_its_loop() {
    let body = "%own = alloca [64 x i32]  br label %turn
        turn: %i = phi i32 [0, %start], [%next, %turn]
          %next = add i32 %i, 4  %word = load volatile i32, ptr addrspace(1) %p
          %more = icmp ult i32 %word, %n  br i1 %more, label %turn, label %done
        done: %element = getelementptr i32, ptr %own, i32 %i  store i32 %n, ptr %element
          call void (...) @use(ptr %own)";
    assert_eq!(zeros(body), 1);
}

#[test]
fn a_mask_is_hidden_unless_it_comes_from_ballots() {
    let masked = |mask: &str| {
        zeros(&format!(
            "%vote = icmp eq i8 %k, 0
             %a = call i32 @sycl.ballot(i1 %vote, i32 0)  %b = call i32 @sycl.ballot(i1 true, i32 0)
             %all = sext i1 %vote to i32  %flipped = xor i32 %b, %all  %odd = xor i32 %b, 1
             %masked = and i32 %a, {mask}  call void (...) @use(i32 %masked)"
        ))
    };
    assert_eq!(["1", "%n", "%odd", "6", "%flipped"].map(masked), [1, 1, 1, 0, 0]);
}
