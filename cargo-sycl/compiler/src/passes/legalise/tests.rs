//! Most of these run IR before and after a target's legalisation, on many inputs, and compare every byte.

use crate::codegen::{self, nvptx};
use crate::diagnostic::{DiagnosticKind, Result};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module};
use crate::testing::reference::Lanes::{self, Floats, Integers};
use crate::testing::reference::{assert_unchanged, operation};
use crate::testing::{definitions, parse};

const WIDTHS: [u32; 11] = [2, 8, 16, 24, 32, 48, 64, 65, 96, 128, 256];

fn scalars(module: &mut Module, machine: &Machine) -> Result<()> {
    super::scalars(module, machine, Workarounds::LOOP_SHORT_COPIES)
}

fn native(module: &mut Module, machine: &Machine) -> Result<()> {
    nvptx::legalise::run(
        module,
        machine,
        codegen::target(sycl_abi::table::ImageFormat::Ptx).workarounds(),
    )
}

/// Checks that `scalars` preserves the results, and that NVPTX legalisation gives PTX without library calls.
fn check(ir: &str, lanes: Lanes) {
    assert_unchanged(ir, lanes, |module| scalars(module, &Machine::nvptx().unwrap()).unwrap());
    let ptx = ptx(ir);
    assert!(!ptx.contains("call"), "{ir}\n{ptx}");
}

fn ptx(ir: &str) -> String {
    let (mut module, machine) = (parse(ir), Machine::nvptx().unwrap());
    native(&mut module, &machine).unwrap();
    machine.assembly(module).unwrap()
}

fn check_integers(body: &str, result: &str) {
    for bits in WIDTHS {
        let body = body.replace("BITS", &bits.to_string());
        check(&operation(&format!("i{bits}"), &body, result), Integers(bits));
    }
}

/// `body` computes `%x`, of the operands' type. All NaNs count as one.
fn check_floats(body: &str) {
    let body = format!("{body}\n %nan = fcmp uno T %x, %x \n %r = select i1 %nan, T 1234.0, T %x");
    check(&operation("float", &body, "T"), Floats(32));
    check(&operation("double", &body, "T"), Floats(64));
}

#[test]
fn arithmetic_of_any_width() {
    for opcode in ["add", "sub", "mul", "xor"] {
        check_integers(&format!("%r = {opcode} T %a, %b"), "T");
    }
    for opcode in ["shl", "lshr", "ashr"] {
        check_integers(&format!("%n = urem T %b, BITS \n %r = {opcode} T %a, %n"), "T");
        check_integers(&format!("%n = sub T BITS, 1 \n %r = {opcode} T %a, %n"), "T");
    }
    for predicate in ["eq", "ne", "ult", "uge", "sle", "sgt"] {
        check_integers(
            &format!("%is = icmp {predicate} T %a, %b \n %r = select i1 %is, T %c, T 1"),
            "T",
        );
    }
}

#[test]
fn a_shift_of_two_words_moves_no_word_by_64_bits_or_more() {
    for opcode in ["shl", "lshr", "ashr"] {
        let ir = operation("i128", &format!("%n = and T %b, 127 \n %r = {opcode} T %a, %n"), "T");
        let prepare = |module: &mut _| native(module, &Machine::nvptx().unwrap()).unwrap();
        assert_unchanged(&ir, Integers(128), prepare);
        // The back end's own expansion subtracts 64 from the amount.
        assert!(!ptx(&ir).contains("-64"), "{}", ptx(&ir));
    }
}

#[test]
fn division_of_any_width() {
    for opcode in ["udiv", "urem", "sdiv", "srem"] {
        let body =
            "%next = add T %b, 1 \n %bad = icmp ult T %next, 2 \n %d = select i1 %bad, T 1, T %b";
        check_integers(&format!("{body} \n %r = {opcode} T %a, %d"), "T");
    }
}

#[test]
fn integer_intrinsics_of_any_width() {
    for name in ["smin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"] {
        check_integers(&format!("%r = call T @llvm.{name}(T %a, T %b)"), "T");
    }
    for name in ["uadd", "usub", "umul", "sadd", "ssub", "smul"] {
        let body = format!(
            "%pair = call {{T, i1}} @llvm.{name}.with.overflow(T %a, T %b)
             %value = extractvalue {{T, i1}} %pair, 0
             %flag = extractvalue {{T, i1}} %pair, 1
             %mask = sext i1 %flag to T
             %r = xor T %value, %mask"
        );
        check_integers(&body, "T");
    }
    for name in ["scmp", "ucmp"] {
        check_integers(&format!("%r = call i8 @llvm.{name}(T %a, T %b)"), "i8");
    }
}

#[test]
fn bit_intrinsics_of_any_width() {
    for name in ["ctpop", "bitreverse"] {
        check_integers(&format!("%r = call T @llvm.{name}(T %a)"), "T");
    }
    for name in ["ctlz", "cttz", "abs"] {
        check_integers(&format!("%r = call T @llvm.{name}(T %a, i1 false)"), "T");
    }
    for name in ["fshl", "fshr"] {
        check_integers(&format!("%r = call T @llvm.{name}(T %a, T %b, T %c)"), "T");
        check_integers(&format!("%r = call T @llvm.{name}(T %a, T %b, T 1)"), "T");
    }
    for bits in [16, 32, 48, 64, 128] {
        check(
            &operation(&format!("i{bits}"), "%r = call T @llvm.bswap(T %a)", "T"),
            Integers(bits),
        );
    }
}

#[test]
fn conversions_of_any_width() {
    check_integers("%r = sext T %a to i320", "i320");
    check_integers("%x = trunc T %a to i1 \n %r = sext i1 %x to T", "T");
    for (float, bits) in [("float", 32), ("double", 64)] {
        // The host's own conversion is wrong where the integer overflows the float.
        for width in WIDTHS.into_iter().filter(|&width| width <= 128 || bits == 64) {
            for opcode in ["uitofp", "sitofp"] {
                let body = format!("%r = {opcode} T %a to {float}");
                check(&operation(&format!("i{width}"), &body, float), Integers(width));
            }
        }
        for integer in ["i8", "i24", "i32", "i64", "i128"] {
            for name in ["fptosi", "fptoui"] {
                let body = format!("%r = call {integer} @llvm.{name}.sat(T %a)");
                check(&operation(float, &body, integer), Floats(bits));
            }
        }
    }
}

#[test]
fn phis_and_switches_of_any_width() {
    let body = "switch T %a, label %other [T 1, label %join  T -1, label %join  T 0, label %zero]
        zero:  br label %join
        other: br label %join
        join:  %r = phi T [%b, %0], [%b, %0], [-2, %zero], [%c, %other]";
    check_integers(body, "T");
}

#[test]
fn float_intrinsics() {
    for name in ["round", "rint"] {
        check_floats(&format!("%x = call T @llvm.{name}(T %a)"));
    }
    // Of two zeros, `minnum` and `maxnum` choose as x86 does.
    let as_on_x86 = ["minnum", "maxnum"].into_iter().filter(|_| cfg!(target_arch = "x86_64"));
    for name in as_on_x86.chain(["minimum", "maximum", "minimumnum", "maximumnum"]) {
        check_floats(&format!("%x = call T @llvm.{name}(T %a, T %b)"));
        check_floats(&format!("%x = call T @llvm.{name}(T %a, T 0.0)"));
    }
    // Adding zero fixes the sign of a zero, which `nsz` leaves unspecified.
    for name in ["minimumnum", "maximumnum"] {
        for b in ["%b", "0.0"] {
            check_floats(&format!(
                "%m = call nsz T @llvm.{name}(T %a, T {b}) \n %x = fadd T %m, 0.0"
            ));
        }
    }
    check_floats("%x = call T @llvm.fmuladd(T %a, T %b, T %c)");
    for range in [8, 12, 32] {
        check_floats(&format!(
            "%bits = load i{range}, ptr %pb \n %n = sext i{range} %bits to i64 \n %e = trunc i64 %n to i32
             %x = call T @llvm.ldexp(T %a, i32 %e)"
        ));
    }
    for classes in (0..10).map(|bit| 1 << bit).chain([0x207, 0x1f8, 0x90]) {
        let test = format!("%is = call i1 @llvm.is.fpclass(T %a, i32 {classes})");
        check_floats(&format!("{test} \n %x = uitofp i1 %is to T"));
    }
}

#[test]
fn vectors() {
    let cases = [
        ("%x = fcmp olt T %a, %b \n %m = bitcast <4 x i1> %x to i4 \n %r = zext i4 %m to i8", "i8"),
        (
            "%all = load <8 x i1>, ptr %pc \n %n = fneg T %b
             %m = shufflevector <8 x i1> %all, <8 x i1> poison, <4 x i32> <i32 1, i32 3, i32 4, i32 7>
             %r = select <4 x i1> %m, T %a, T %n",
            "T",
        ),
        ("%r = shufflevector T %a, T %b, <3 x i32> <i32 7, i32 0, i32 5>", "<3 x float>"),
        ("%r = call <4 x i16> @llvm.fptosi.sat(T %a)", "<4 x i16>"),
        ("%w = bitcast T %a to i128 \n %s = lshr i128 %w, 9 \n %r = bitcast i128 %s to T", "T"),
    ];
    for (body, result) in cases {
        check(&operation("<4 x float>", body, result), Floats(32));
    }
    let index = "%n = load i8, ptr %pc \n %i = urem i8 %n, 6";
    let cases = [
        (&*format!("{index} \n %r = extractelement T %a, i8 %i"), "i16"),
        (&format!("{index} \n %r = insertelement T %a, i16 7, i8 %i"), "T"),
        ("%x = bitcast T %a to <4 x i24> \n %r = sext <4 x i24> %x to <4 x i32>", "<4 x i32>"),
        ("%r = call i16 @llvm.vector.reduce.smax(T %a)", "i16"),
        ("%x = mul T %a, splat (i16 3) \n %r = call i16 @llvm.vector.reduce.add(T %x)", "i16"),
        (
            "%p = call {T, <6 x i1>} @llvm.sadd.with.overflow(T %a, T %b)
             %x = extractvalue {T, <6 x i1>} %p, 1 \n %r = select <6 x i1> %x, T %a, T %c",
            "T",
        ),
    ];
    for (body, result) in cases {
        check(&operation("<6 x i16>", body, result), Integers(16));
    }
}

#[test]
fn aggregates() {
    let body = "%inner = extractvalue T %a, 1 \n %x = insertvalue T %b, [2 x i16] %inner, 1
                %is = load i1, ptr %pc \n %y = insertvalue T %x, i16 5, 1, 1
                %r = select i1 %is, T %y, T zeroinitializer";
    check(&operation("{i32, [2 x i16], <2 x i32>}", body, "T"), Integers(1));
    let body =
        "%pair = cmpxchg ptr %pc, T %a, T %b monotonic monotonic \n %r = freeze {T, i1} %pair";
    check(&operation("i32", body, "{T, i1}"), Integers(32));
}

#[test]
fn unaligned_accesses() {
    for ty in ["i16", "i56", "double", "ptr", "i128", "<3 x float>"] {
        let body = format!(
            "%from = getelementptr i8, ptr %memory, i64 2 \n %to = getelementptr i8, ptr %pc, i64 1
             %r = load {ty}, ptr %from, align 2 \n store {ty} %r, ptr %to, align 1"
        );
        check(&operation("i8", &body, ty), Integers(8));
    }
}

#[test]
fn copies() {
    for length in ["0", "23", "301", "304", "%any", "%words"] {
        for alignment in [1, 4, 16] {
            let start =
                "%any = zext i8 %a to i64 \n %few = lshr i64 %any, 2 \n %words = shl i64 %few, 2
                %far = getelementptr i8, ptr %memory, i64 512 \n %r = add i8 %a, 0";
            let (pointer, end) =
                (format!("ptr align {alignment}"), format!("i64 {length}, i1 false"));
            for call in [
                format!("memcpy({pointer} %far, {pointer} %memory, {end})"),
                format!("memmove({pointer} %pb, {pointer} %memory, {end})"),
                format!("memmove({pointer} %memory, {pointer} %pb, {end})"),
                format!("memset({pointer} %far, i8 %b, {end})"),
            ] {
                check(
                    &operation("i8", &format!("{start} \n call void @llvm.{call}"), "T"),
                    Integers(8),
                );
            }
        }
    }
}

#[test]
fn a_wide_product_takes_two_multiplications() {
    let mut module = parse(
        "define void @f(i64 %a, i64 %b, ptr %p) {
           %x = zext i64 %a to i128
           %y = zext i64 %b to i128
           %product = mul i128 %x, %y
           store i128 %product, ptr %p, align 16
           ret void
         }",
    );
    scalars(&mut module, &Machine::nvptx().unwrap()).unwrap();
    insta::assert_snapshot!(definitions(&module), @r"
    define void @f(i64 %a, i64 %b, ptr %p) {
      %1 = mul i64 %a, %b
      %2 = call i64 @sycl.umulhi.i64(i64 %a, i64 %b)
      store i64 %1, ptr %p, align 16
      %3 = getelementptr i8, ptr %p, i64 8
      store i64 %2, ptr %3, align 8
      ret void
    }
    ");
}

#[test]
fn hints_are_removed_and_constant_expressions_are_legalised() {
    let mut module = parse(
        "@local = external addrspace(3) global [0 x i8]
         define void @f(ptr addrspace(1) %p, i1 %known) {
           call void @llvm.assume(i1 %known)
           store i24 ptrtoint (ptr addrspace(3) @local to i24), ptr addrspace(1) %p, align 4
           ret void
         }",
    );
    scalars(&mut module, &Machine::nvptx().unwrap()).unwrap();
    insta::assert_snapshot!(definitions(&module), @r"
    @local = external addrspace(3) global [0 x i8]
    define void @f(ptr addrspace(1) %p, i1 %known) {
      store i16 ptrtoint (ptr addrspace(3) @local to i16), ptr addrspace(1) %p, align 4
      %1 = getelementptr i8, ptr addrspace(1) %p, i64 2
      %2 = and i32 ptrtoint (ptr addrspace(3) @local to i32), 16777215
      %3 = lshr i32 %2, 16
      %4 = trunc i32 %3 to i8
      store i8 %4, ptr addrspace(1) %1, align 2
      ret void
    }
    ");
}

#[test]
fn unsupported_operations_are_refused() {
    let cases = [
        ("%r = frem float %x, %x", "frem float %x, %x"),
        ("%r = call float @llvm.sin(float %x)", "llvm.sin.f32"),
        (
            "%w = fpext float %x to fp128 \n %s = fmul fp128 %w, %w \n %r = fptrunc fp128 %s to float",
            "fpext float %x to fp128",
        ),
    ];
    for (body, named) in cases {
        for pass in [scalars, native] {
            let mut module =
                parse(&format!("define float @f(float %x) {{ {body} \n ret float %r }}"));
            let error = pass(&mut module, &Machine::nvptx().unwrap()).unwrap_err();
            assert_eq!(error.kind, DiagnosticKind::Unsupported);
            assert_eq!(
                error.message,
                format!("this target has no form of the operation `{named}`")
            );
        }
    }
}

#[test]
fn ptx_keeps_the_hosts_arithmetic_and_orderings() {
    let ptx = ptx("define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q, float %a, float %b) {
           %product = fmul float %a, %b
           %x = fadd float %product, %a
           %y = fdiv float %x, %b
           %z = call i8 @llvm.fptoui.sat(float %y)
           %old = atomicrmw add ptr addrspace(1) %p, i8 %z monotonic
           %wide = zext i8 %old to i32
           %one = atomicrmw add ptr addrspace(1) %q, i32 %wide acq_rel
           %two = atomicrmw or ptr addrspace(1) %q, i32 %one seq_cst
           %pair = cmpxchg ptr addrspace(1) %q, i32 %one, i32 %two acquire acquire
           ret void
         }");
    // Only some versions of LLVM spell out that an atomic is relaxed.
    let ptx = ptx.replace("atom.relaxed.sys.", "atom.");
    let opcodes = ptx
        .lines()
        .filter(|line| line.starts_with('\t'))
        .flat_map(|line| line.split_whitespace().next());
    let telling = |opcode: &&str| ["atom", "fence", "f32"].iter().any(|word| opcode.contains(word));
    insta::assert_snapshot!(opcodes.filter(telling).collect::<Vec<_>>().join("\n"), @r"
    mul.rn.f32
    add.rn.f32
    div.rn.f32
    cvt.rzi.u32.f32
    atom.global.cas.b32
    fence.acq_rel.sys;
    atom.global.add.u32
    fence.acq_rel.sys;
    fence.sc.sys;
    atom.global.or.b32
    fence.acq_rel.sys;
    atom.acquire.sys.global.cas.b32
    ");
}
