//! Runs flattened kernels in the JIT, and checks that they compute what the original calls did.

use sycl_abi::failure::Piece;

use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::sites::Sites;
use crate::llvm::{Builder, Executable, Memory, Module};
use crate::testing::parse;

/// A kernel that reads `%n` from its memory, runs `body`, and writes `%result` back.
struct Flattened {
    executable: Executable,
    sites: Sites,
    instructions: usize,
}

fn flatten(functions: &str, body: &str) -> Result<(Module, Sites)> {
    let mut module = parse(&format!(
        "{functions}
         define void @main_kernel(ptr %memory) {{
           %n = load i32, ptr %memory  {body}  store i32 %result, ptr %memory  ret void
         }}"
    ));
    let mut sites = Sites::default();
    super::resolve(&mut module, &mut sites)?;
    super::flatten(&mut module, &mut sites)?;
    Ok((module, sites))
}

impl Flattened {
    fn new(functions: &str, body: &str) -> Self {
        let (module, sites) = flatten(functions, body).unwrap();
        let kernel = builtin::kernel(&module);
        assert_eq!(module.definitions(), [kernel]);
        for fail in Builtin::Fail.calls(&module) {
            let (builder, end) = (Builder::before(fail), fail.block().terminator());
            builder.store(fail.operand(0), builder.offset(kernel.parameters()[0], 4), 4);
            builder.ret(None);
            [fail, end].into_iter().for_each(|instruction| instruction.erase());
        }
        kernel.set_name("run");
        let instructions = kernel.instructions().len();
        Self { executable: Executable::new(module), sites, instructions }
    }

    /// The result, or the message of the failure.
    fn run(&self, n: u32) -> Result<u32, &str> {
        let mut memory = Memory([0xff; 1024]);
        memory.0[..4].copy_from_slice(&n.to_le_bytes());
        let [result, site, ..] = self.executable.run(memory).0.as_chunks().0[..] else { panic!() };
        match self.sites.list().get(u32::from_le_bytes(site) as usize).map(|site| &site.message[0])
        {
            Some(Piece::Text(text)) => Err(text),
            _ => Ok(u32::from_le_bytes(result)),
        }
    }
}

/// The sum of 1 to `n`. Each call leaves its part in a variable of its caller's.
const SUM: &str = "define internal void @sum(i32 %n, ptr %total) {
      start: %below = alloca i32  store i32 0, ptr %below
        %last = icmp eq i32 %n, 0  br i1 %last, label %done, label %more
      more: %m = sub i32 %n, 1  call void @sum(i32 %m, ptr %below)  br label %done
      done: %b = load i32, ptr %below  %t = add i32 %b, %n  store i32 %t, ptr %total  ret void
    }
    declare void @sycl.recursion_depth(i64)";
const CALL_SUM: &str = "call void @sum(i32 %n, ptr %memory)  %result = load i32, ptr %memory";

#[test]
fn values_and_variables_outlive_a_recursive_call() {
    let kernel = Flattened::new(SUM, CALL_SUM);
    assert_eq!([0, 1, 63].map(|n| kernel.run(n)), [Ok(0), Ok(1), Ok(63 * 32)]);
}

#[test]
fn the_depth_that_is_asked_for_is_the_depth_there_is_room_for() {
    let body = format!("call void @sycl.recursion_depth(i64 300)  {CALL_SUM}");
    let kernel = Flattened::new(SUM, &body);
    assert_eq!(kernel.run(299), Ok(299 * 150));
    assert!(kernel.run(300).unwrap_err().contains("deeper than 300 calls"));

    let body = format!("call void @sycl.recursion_depth(i64 -1)  {CALL_SUM}");
    assert!(flatten(SUM, &body).err().unwrap().message.contains("the limit is 256 KiB"));
}

#[test]
fn a_recursion_through_a_table_of_pointers() {
    let functions = "@steps = internal constant [3 x ptr] [ptr @one, ptr @double, ptr @other]
        define internal i32 @one(i32 %n) { ret i32 1 }
        define internal i64 @other() { ret i64 2 }
        define internal i32 @double(i32 %n) {
          %m = sub i32 %n, 1  %more = icmp ne i32 %m, 0  %index = zext i1 %more to i32
          %at = getelementptr ptr, ptr @steps, i32 %index  %f = load ptr, ptr %at
          %a = call i32 %f(i32 %m)  %b = call i32 %f(i32 %m)  %sum = add i32 %a, %b  ret i32 %sum
        }";
    let body = "%at = getelementptr ptr, ptr @steps, i32 %n  %f = load ptr, ptr %at
        %result = call i32 %f(i32 10)";
    let kernel = Flattened::new(functions, body);
    assert_eq!([0, 1].map(|n| kernel.run(n)), [Ok(1), Ok(1024)]);
    assert!(kernel.run(2).unwrap_err().contains("not a function of this kernel"));
}

#[test]
fn a_large_function_with_many_callers_has_one_copy() {
    const STEPS: u32 = 200;
    const CALLS: u32 = 12;
    let step = |i| format!("%y{i} = mul i32 %x{i}, %x{i}  %x{} = add i32 %y{i}, {i}\n", i + 1);
    let steps: String = (0..STEPS).map(step).collect();
    let call =
        |i| format!("%m{i} = call i32 @mix(i32 %n{i})  %n{} = xor i32 %m{i}, %n{i}\n", i + 1);
    let calls: String = (0..CALLS).map(call).collect();
    let kernel = Flattened::new(
        &format!("define internal i32 @mix(i32 %x0) {{ {steps} ret i32 %x{STEPS} }}"),
        &format!("%n0 = add i32 %n, 0  {calls}  %result = add i32 %n{CALLS}, 0"),
    );
    let mix = |x| (0..STEPS).fold(x, |x: u32, i| x.wrapping_mul(x).wrapping_add(i));
    assert_eq!(kernel.run(7), Ok((0..CALLS).fold(7, |n, _| mix(n) ^ n)));
    assert!(kernel.instructions < 4 * STEPS as usize, "{}", kernel.instructions);
}

#[test]
fn values_outlive_the_calls_of_a_large_program() {
    const STEPS: usize = super::SPILL_SIZE;
    let step = |i| format!("%y{i} = mul i32 %x{i}, %x{i}  %x{} = add i32 %y{i}, {i}\n", i + 1);
    let steps: String = (0..STEPS).map(step).collect();
    let thrice = |callee| {
        format!(
            "%a = call i32 @{callee}(i32 %n)  %b = call i32 @{callee}(i32 %a)
             %c = call i32 @{callee}(i32 %b)  %d = sub i32 %c, %a  %result = xor i32 %d, %n"
        )
    };
    let kernel = Flattened::new(
        &format!(
            "define internal i32 @inner(i32 %x0) {{ {steps} ret i32 %x{STEPS} }}
             define internal i32 @outer(i32 %n) {{ {} ret i32 %result }}",
            thrice("inner")
        ),
        &thrice("outer"),
    );
    let around = |f: &dyn Fn(u32) -> u32, n| f(f(f(n))).wrapping_sub(f(n)) ^ n;
    let inner = |x| (0..STEPS as u32).fold(x, |x: u32, i| x.wrapping_mul(x).wrapping_add(i));
    assert_eq!(kernel.run(7), Ok(around(&|n| around(&inner, n), 7)));
}

#[test]
fn an_item_loop_in_a_recursion_is_refused() {
    let functions = "declare void @sycl.item_loop(ptr, ptr) convergent
        define internal void @body(ptr %environment) { ret void }
        define internal i32 @down(i32 %n) {
          call void @sycl.item_loop(ptr @body, ptr null)  %r = call i32 @down(i32 %n)  ret i32 %r
        }";
    let error = flatten(functions, "%result = call i32 @down(i32 %n)").err().unwrap();
    assert!(error.message.contains("cannot be part of a recursion"), "{error}");
}
