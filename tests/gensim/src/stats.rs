//! What one dispatch did, as counts.

use std::collections::BTreeMap;

use serde_json::json;

/// The counts for one `GPGPU_WALKER`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stats {
    /// The GPU address of the kernel's first instruction.
    pub kernel: u64,
    pub simd: u32,
    pub groups: u64,
    pub threads: u64,
    pub instructions: u64,
    /// The sum of the execution sizes of those instructions.
    pub lanes: u64,
    /// How many of those lanes were enabled.
    pub active_lanes: u64,
    pub messages: BTreeMap<&'static str, u64>,
    /// The 64-byte lines of memory that each message touched, summed over the messages.
    pub cache_lines: u64,
    /// The different lines that the whole dispatch touched.
    pub distinct_cache_lines: u64,
    pub scratch_bytes_read: u64,
    pub scratch_bytes_written: u64,
    /// Accesses past the end of a buffer surface, which the hardware drops or answers with zero.
    pub out_of_bounds: u64,
}

impl Stats {
    pub(crate) fn to_json(&self, device: &str) -> String {
        json!({
            "device": device,
            "process": std::process::id(),
            "kernel": format!("{:#x}", self.kernel),
            "simd": self.simd,
            "groups": self.groups,
            "threads": self.threads,
            "instructions": self.instructions,
            "lanes": self.lanes,
            "active_lanes": self.active_lanes,
            "sends": self.messages.values().sum::<u64>(),
            "messages": self.messages,
            "cache_lines": self.cache_lines,
            "distinct_cache_lines": self.distinct_cache_lines,
            "scratch_bytes_read": self.scratch_bytes_read,
            "scratch_bytes_written": self.scratch_bytes_written,
            "out_of_bounds": self.out_of_bounds,
        })
        .to_string()
    }
}
