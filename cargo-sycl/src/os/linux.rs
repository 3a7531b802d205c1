//! Linux.

use std::os::unix::net::UnixDatagram;

use super::Advice;
pub(crate) use super::unix::*;

pub(crate) const ADVICE: Advice = Advice {
    cuda: Some("for an NVIDIA GPU, install NVIDIA's driver; no toolkit is needed"),
    level_zero: Some(
        "for an Intel GPU, install Intel's compute runtime and the Level Zero loader \
         (on Debian, `libze-intel-gpu1` and `libze1`)",
    ),
    vulkan: "for any other GPU, install its Vulkan driver and the Vulkan loader \
             (on Debian, `mesa-vulkan-drivers` and `libvulkan1`)",
    install_rustup,
    install_llvm: None,
    llvm_library: |major| format!("libLLVM.so.{major}.1"),
};

/// A sender waits for room, so the default buffers lose nothing.
pub(super) fn enlarge_buffers(_: &UnixDatagram) {}
