//! Runs tests under Vulkan's validation layer, set so that any message fails the process.

use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

pub(crate) const LAYER: &str = "VK_LAYER_KHRONOS_validation";

/// Puts `command` under the layer, which ends any process that it has a message for. So a test that
/// captures a child's output hides nothing.
pub(crate) fn enable(command: &mut Command) -> &mut Command {
    let actions = "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK";
    command
        .env("VK_INSTANCE_LAYERS", LAYER)
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn")
        .env("VK_KHRONOS_VALIDATION_DEBUG_ACTION", actions)
}

/// Whether a message really has that effect, judged by the layer's greeting. `command` lists the devices.
pub(crate) fn works_in(command: &mut Command) -> Result<bool> {
    enable(command).env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "info");
    let output = command.output().with_context(|| process::cannot_run(command))?;
    Ok(String::from_utf8_lossy(&output.stdout).contains("SIGTRAP"))
}
