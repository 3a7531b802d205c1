//! Tests for the replacement of host-specific code.

use super::{AfterInlining, replace_host_code};
use crate::llvm::Module;
use crate::testing::reference::Lanes::Floats;
#[cfg(target_arch = "x86_64")]
use crate::testing::reference::Lanes::{self, Integers};
use crate::testing::reference::{assert_unchanged, operation};
use crate::testing::{definitions, parse};

fn replace(module: &Module) {
    let is_supplied = |name: &str| ["c::sinf", "c::tan", "c::memcmp"].contains(&name);
    module.definitions().into_iter().for_each(|function| replace_host_code(function, &is_supplied));
}

/// Compares a call of `llvm.x86.<call>` on this processor with what replaces it.
#[cfg(target_arch = "x86_64")]
fn check_x86(operand: &str, call: &str, result: &str, lanes: Lanes) {
    let result = result.replace('T', operand);
    let (name, arguments) = call.split_once('(').unwrap();
    let types: Vec<_> = arguments.split(", ").filter_map(|text| text.split(' ').next()).collect();
    let declaration = format!("declare {result} @llvm.x86.{name}({})", types.join(", "));
    let run = operation(operand, &format!("%r = call {result} @llvm.x86.{call}"), &result);
    assert_unchanged(&format!("{}\n{run}", declaration.replace('T', operand)), lanes, |module| {
        replace(module);
        assert!(!definitions(module).contains("x86"), "{call} is left");
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn sse_on_floats() {
    for (ty, set, suffixes, lanes) in [
        ("<4 x float>", "sse", ["ps", "ss"], Floats(32)),
        ("<2 x double>", "sse2", ["pd", "sd"], Floats(64)),
    ] {
        for suffix in suffixes {
            check_x86(ty, &format!("{set}.min.{suffix}(T %a, T %b)"), "T", lanes);
            check_x86(ty, &format!("{set}.max.{suffix}(T %a, T %b)"), "T", lanes);
            for kind in 0..8 {
                check_x86(ty, &format!("{set}.cmp.{suffix}(T %a, T %b, i8 {kind})"), "T", lanes);
            }
        }
        let [packed, scalar] = suffixes;
        check_x86(ty, &format!("{set}.movmsk.{packed}(T %a)"), "i32", lanes);
        for cvt in ["cvt", "cvtt"] {
            check_x86(ty, &format!("sse2.{cvt}{packed}2dq(T %a)"), "<4 x i32>", lanes);
            check_x86(ty, &format!("{set}.{cvt}{scalar}2si(T %a)"), "i32", lanes);
            check_x86(ty, &format!("{set}.{cvt}{scalar}2si64(T %a)"), "i64", lanes);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn sse_on_integers() {
    let (bytes, shorts, words, longs) = ("<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>");
    for shift in ["psll", "psrl", "psra"] {
        check_x86(shorts, &format!("sse2.{shift}.w(T %a, T %b)"), "T", Integers(64));
        for count in [0, 7, 32] {
            check_x86(words, &format!("sse2.{shift}i.d(T %a, i32 {count})"), "T", Integers(32));
        }
    }
    check_x86(shorts, "sse2.packsswb.128(T %a, T %b)", bytes, Integers(16));
    check_x86(shorts, "sse2.packuswb.128(T %a, T %b)", bytes, Integers(16));
    check_x86(words, "sse2.packssdw.128(T %a, T %b)", shorts, Integers(32));
    check_x86(shorts, "sse2.pmadd.wd(T %a, T %b)", words, Integers(16));
    check_x86(bytes, "sse2.psad.bw(T %a, T %b)", longs, Integers(8));
    check_x86(bytes, "sse2.pmovmskb.128(T %a)", "i32", Integers(8));
    check_x86("i64", "addcarry.64(i8 2, T %a, T %b)", "{i8, T}", Integers(64));
    check_x86("i32", "subborrow.32(i8 1, T %a, T %b)", "{i8, T}", Integers(32));
}

#[test]
fn a_midpoint_without_double() {
    let body = "%x = fpext T %a to double \n %y = fpext T %b to double
        %sum = fadd double %x, %y \n %half = fdiv double %sum, 2.0 \n %m = fptrunc double %half to T
        %nan = fcmp uno T %m, %m \n %r = select i1 %nan, T 1234.0, T %m";
    assert_unchanged(&operation("float", body, "T"), Floats(32), |module| {
        replace(module);
        module.run("function(dce)", None).unwrap();
        assert!(!definitions(module).contains("double"));
    });
}

#[test]
fn c_functions_and_assembly() {
    let module = parse(
        r#"declare double @tan(double) declare float @fmaf(float, float, float)
           declare i32 @bcmp(ptr, ptr, i64) declare double @j0(double)
           define void @f(float %x, double %y, ptr %p) {
             %sine = call float @llvm.sin.f32(float %x)
             %tangent = call double @tan(double %y)
             %rest = frem double %y, %tangent
             %fused = call float @fmaf(float %x, float %x, float %sine)
             %order = call i32 @bcmp(ptr %p, ptr %p, i64 3)
             %root = call double asm "sqrtsd ${0:x}, ${0:x}", "=x,0"(double %y)
             call void asm sideeffect "", "r,~{memory}"(ptr %p)
             %unknown = call double @j0(double %root)
             call void asm sideeffect "int3", ""()
             ret void
           }"#,
    );
    replace(&module);
    let text = definitions(&module);
    let callees: Vec<_> =
        text.lines().filter_map(|line| line.split_once("call ")?.1.split('(').next()).collect();
    let expected = [
        r#"float @"sycl.support.c::sinf""#,
        r#"double @"sycl.support.c::tan""#,
        r#"double @"sycl.support.c::fmod""#,
        "float @llvm.fma.f32",
        r#"i32 @"sycl.support.c::memcmp""#,
        "double @llvm.sqrt.f64",
        "double @j0",
        r#"void asm sideeffect "int3", """#,
    ];
    assert_eq!(callees, expected);
}

/// Whether a static is folded as a cache, if it is loaded as `%old` and `body` runs when that is 7.
fn is_folded(body: &str) -> bool {
    let cpuid = r#"call i32 asm sideeffect "cpuid", "={ax},0"(i32 1)"#;
    let module = parse(&format!(
        "@static = global i32 7
         define i32 @f() convergent {{
           %old = load atomic i32, ptr @static monotonic, align 4
           %unknown = icmp eq i32 %old, 7
           br i1 %unknown, label %first, label %end
           first: {} br label %end
           end: ret i32 %old
         }}",
        body.replace("CPUID", cpuid).replace("STATIC", "ptr @static monotonic, align 4")
    ));
    replace(&module);
    let changed = AfterInlining::default().run(&module);
    let text = definitions(&module);
    assert_eq!(changed, text.contains("ret i32 7") && !text.contains("store"), "{text}");
    assert!(!text.contains("call"), "{text}");
    changed
}

#[test]
fn only_a_detection_cache_is_folded() {
    assert!(is_folded("%bits = CPUID \n store atomic i32 %bits, STATIC"));
    for other in [
        "",
        "store atomic i32 1, STATIC",
        "store atomic i32 1, STATIC \n %bits = CPUID",
        "%bits = CPUID \n %next = add i32 %old, 1 \n store atomic i32 %next, STATIC",
        "%bits = CPUID \n store atomic i32 %bits, ptr @static release, align 4",
        "%bits = CPUID \n store atomic i32 %bits, STATIC \n %sum = atomicrmw add ptr @static, i32 1 monotonic",
    ] {
        assert!(!is_folded(other), "{other}");
    }
}

#[test]
fn a_supplied_function_loses_its_checks() {
    let module = parse(
        "declare void @sycl.panic(ptr)
         define i32 @_RNvNtNtCs0_15sycl_device_lib7support1c1f(i32 %x, i1 %bad) convergent alwaysinline {
           br i1 %bad, label %panic, label %end
           panic: call void @sycl.panic(ptr null) unreachable
           end: ret i32 %x
         }",
    );
    replace(&module);
    let mut inlined = AfterInlining::default();
    assert!(inlined.run(&module) && !inlined.run(&module));
    let text = definitions(&module);
    assert!(!text.contains("br i1") && !text.contains("sycl.panic"), "{text}");
}
