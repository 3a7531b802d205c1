use sycl_abi::features::DeviceFeature;

use super::Image;

#[test]
fn narrow_integers_need_no_narrow_types_and_remainders_no_signed_modulus() {
    let image = Image::of(
        "%a = trunc i32 %id to i8
        %b = srem i8 %a, -7
        %c = sext i8 %b to i16
        %d = call i16 @llvm.smax.i16(i16 %c, i16 -3)
        %e = zext i16 %d to i32
        store i32 %e, ptr addrspace(1) %buffer
        ret void",
    );
    assert_eq!(image.count("OpSDiv"), 1);
    for absent in ["OpTypeInt 8", "OpTypeInt 16", "OpSRem", "OpSMod"] {
        assert_eq!(image.count(absent), 0, "{absent}");
    }
}

#[test]
fn a_product_is_never_fused_with_a_sum() {
    let image = Image::of(
        "%a = uitofp i32 %id to double
        %b = fmul double %a, %a
        %c = fadd double %b, %a
        store double %c, ptr addrspace(1) %buffer
        ret void",
    );
    assert_eq!(image.count("NoContraction"), 2);
    assert_eq!(image.needs, [DeviceFeature::Float64]);
}

#[test]
fn each_software_routine_is_written_once_and_needs_nothing() {
    let image = Image::of(
        "%a = uitofp i32 %id to float
        %b = fdiv float 1.0, %a
        %c = fdiv float %b, %a
        %d = call float @llvm.sqrt.f32(float %c)
        %e = call float @llvm.fma.f32(float %d, float %b, float %a)
        store float %e, ptr addrspace(1) %buffer
        ret void",
    );
    assert_eq!((image.count("OpFunctionCall"), image.count("DontInline")), (4, 3));
    assert_eq!(image.needs, []);
}
