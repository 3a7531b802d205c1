; Microsoft's C library has other names for `hypot`.
; RUN: host
; CHECK: call float @"sycl.support.c::hypotf"(
; CHECK: call double @"sycl.support.c::hypot"(
declare float @_hypotf(float, float)
declare double @_hypot(double, double)

define double @function(float %x, double %y) {
entry:
  %single = call float @_hypotf(float %x, float %x)
  %widened = fpext float %single to double
  %double = call double @_hypot(double %widened, double %y)
  ret double %double
}
