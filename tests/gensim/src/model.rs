//! The GPUs that can be simulated.

use std::str::FromStr;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// One GPU product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Model {
    pub name: &'static str,
    pub pci_id: u16,
    /// 7, 8, 9, 11 or 12. Haswell, which is 7.5, counts as 7.
    pub generation: u8,
    pub(crate) revision: u8,
    pub(crate) subslices: u32,
    pub(crate) eus_per_subslice: u32,
    pub(crate) threads_per_eu: u32,
    /// An Atom part: it shares no cache with the CPU, and restricts the regions of 64-bit operands.
    pub(crate) low_power: bool,
    pub(crate) timestamp_hz: u32,
}

const SKYLAKE: Model = Model {
    name: "skl",
    pci_id: 0x1912,
    generation: 9,
    revision: 6,
    subslices: 3,
    eus_per_subslice: 8,
    threads_per_eu: 7,
    low_power: false,
    timestamp_hz: 12_000_000,
};

const IVY_BRIDGE: Model = Model {
    name: "ivb",
    pci_id: 0x0162,
    generation: 7,
    revision: 9,
    subslices: 2,
    eus_per_subslice: 8,
    threads_per_eu: 8,
    low_power: false,
    timestamp_hz: 12_500_000,
};

const TIGER_LAKE: Model = Model {
    name: "tgl",
    pci_id: 0x9a49,
    generation: 12,
    revision: 1,
    subslices: 6,
    eus_per_subslice: 16,
    timestamp_hz: 19_200_000,
    ..SKYLAKE
};

impl Model {
    pub const ALL: [Model; 10] = [
        IVY_BRIDGE,
        Model { name: "byt", pci_id: 0x0f31, subslices: 1, eus_per_subslice: 4, low_power: true, ..IVY_BRIDGE },
        Model { name: "hsw", pci_id: 0x0412, revision: 6, eus_per_subslice: 10, threads_per_eu: 7, ..IVY_BRIDGE },
        Model { name: "bdw", pci_id: 0x1616, generation: 8, revision: 9, timestamp_hz: 12_500_000, ..SKYLAKE },
        SKYLAKE,
        Model { name: "kbl", pci_id: 0x5916, revision: 2, ..SKYLAKE },
        Model {
            name: "bxt",
            pci_id: 0x5a84,
            revision: 11,
            eus_per_subslice: 6,
            threads_per_eu: 6,
            low_power: true,
            timestamp_hz: 19_200_000,
            ..SKYLAKE
        },
        Model { name: "icl", pci_id: 0x8a52, generation: 11, revision: 7, subslices: 8, ..SKYLAKE },
        TIGER_LAKE,
        Model { name: "adl", pci_id: 0x46a6, revision: 12, ..TIGER_LAKE },
    ];

    pub(crate) fn has_64_bit_types(&self) -> bool {
        matches!(self.generation, 8 | 9)
    }

    pub(crate) fn is_haswell(&self) -> bool {
        self.name == "hsw"
    }

    /// Ivy Bridge or Bay Trail.
    pub(crate) fn precedes_haswell(&self) -> bool {
        self.generation == 7 && !self.is_haswell()
    }

    pub(crate) fn address_space_size(&self) -> u64 {
        if self.generation == 7 { 1 << 31 } else { 1 << 48 }
    }

    /// Whether bit 6 of a tiled address depends on higher bits, as it does with two channels of memory.
    pub(crate) fn swizzles_tiles(&self) -> bool {
        self.generation == 7 && !self.low_power
    }

    pub(crate) fn eus(&self) -> u32 {
        self.subslices * self.eus_per_subslice
    }

    pub(crate) fn threads(&self) -> u32 {
        self.eus() * self.threads_per_eu
    }

    /// The work-groups that it can hold at once.
    pub(crate) fn resident_groups(&self, threads: usize, local_size: usize, has_barrier: bool) -> usize {
        const LOCAL_MEMORY: usize = 64 << 10;
        let barriers = if self.generation >= 11 { 32 } else { 16 };
        if local_size == 0 && !has_barrier {
            return self.threads() as usize / threads;
        }
        let by_threads = (self.eus_per_subslice * self.threads_per_eu) as usize / threads;
        let by_barriers = if has_barrier { barriers } else { usize::MAX };
        self.subslices as usize * by_threads.min(by_barriers).min(LOCAL_MEMORY / local_size.max(1))
    }

    /// Whether the 64-bit addresses of one message must agree in their upper half (Wa_14010595310).
    pub(crate) fn needs_one_upper_address(&self) -> bool {
        self.name == "tgl" && self.revision < 3
    }

    /// The command streamer's 36-bit clock, where it follows the host's.
    pub(crate) fn timestamp(&self) -> u64 {
        static START: OnceLock<Instant> = OnceLock::new();
        self.timestamp_after(START.get_or_init(Instant::now).elapsed())
    }

    pub(crate) fn timestamp_after(&self, time: Duration) -> u64 {
        let ticks = time.as_nanos() * u128::from(self.timestamp_hz) / 1_000_000_000;
        // It starts at one second, because drivers take a small value for "not yet written".
        (ticks as u64 + u64::from(self.timestamp_hz)) & ((1 << 36) - 1)
    }
}

impl FromStr for Model {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        crate::config::choose("device", name, Self::ALL.map(|model| (model.name, model)))
    }
}
