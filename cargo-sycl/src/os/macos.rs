//! macOS.

use std::os::unix::net::UnixDatagram;

use rustix::net::sockopt;

use super::Advice;
pub(crate) use super::unix::*;

pub(crate) const ADVICE: Advice = Advice {
    cuda: None,
    level_zero: None,
    vulkan: "for the GPU, run `brew install molten-vk vulkan-loader`, or install LunarG's Vulkan SDK, \
             which has the loader, MoltenVK and KosmicKrisp",
    install_rustup,
    install_llvm: Some(|major| format!("brew install llvm@{major}")),
    llvm_library: |_| "libLLVM.dylib".into(),
};

/// By default a datagram holds 2 KiB, and is dropped if 4 KiB are waiting.
pub(super) fn enlarge_buffers(socket: &UnixDatagram) {
    const BYTES: usize = 1 << 20;
    // At worst, some lines of progress are lost.
    let _ = sockopt::set_socket_send_buffer_size(socket, BYTES);
    let _ = sockopt::set_socket_recv_buffer_size(socket, BYTES);
}
