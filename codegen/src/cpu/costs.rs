//! What things cost on a family of processors, in cycles unless a field says otherwise.

#[derive(Clone, Copy)]
pub struct Costs {
    // Throughput, for a scalar or for one register.
    pub simple: f64,
    pub branch: f64,
    /// Added to a branch at which lanes may part.
    pub misprediction: f64,
    /// Taking an element out of a vector, or putting one in.
    pub element_move: f64,
    pub packed_insertion: f64,
    /// One round of the shuffles of a transposition.
    pub shuffle: f64,
    pub float_division_per_bit: f64,
    pub division: f64,
    pub division_by_constant: f64,
    /// The instructions that stand in for one vector division or 64-bit multiplication.
    pub emulation_factor: f64,
    pub local_atomic: f64,
    pub atomic: f64,
    pub call: f64,

    // Memory.
    pub scalar_access: f64,
    pub vector_access: f64,
    /// For each register of words that are transposed as well.
    pub transposed_access: f64,
    /// For each register that an interleaved access passes over.
    pub interleaved_access: f64,
    pub gather_per_lane: f64,
    /// The share of a gather that each further element of a lane adds.
    pub further_element: f64,
    /// A lane's access where the stride is known, but long.
    pub strided_per_lane: f64,
    /// The count of such lanes at which the processor's prefetcher has lost a cycle for each.
    pub streams_followed: f64,
    pub loop_per_lane: f64,
    /// The wait for a line of memory that no other access is near.
    pub cache_miss: f64,
    /// The count of streams from which a loop waits for memory, at `streamed_byte`.
    pub many_streams: u32,
    pub streamed_byte: f64,

    // Latency.
    pub load_latency: f64,
    pub gather_latency: f64,
    pub multiplication_latency: f64,
    pub float_latency: f64,
    pub division_latency: f64,
    pub division_latency_per_bit: f64,
    /// About how many instructions the processor looks ahead. A shorter pass of a loop overlaps with the next.
    pub window: f64,

    // Slices.
    pub slice: f64,
    /// The check of one assumption.
    pub check: f64,
    /// What a slice with lanes off pays where there are no mask registers, mostly for its stores.
    pub masking: f64,
    /// The slow-down of code in which all values are spilled, outside loops and in them.
    pub spilling: f64,
    pub spilling_in_loop: f64,
}

/// Measured on AMD's Zen 3 and Intel's Emerald Rapids.
pub const MODERN: Costs = Costs {
    simple: 0.35,
    branch: 0.3,
    misprediction: 2.0,
    element_move: 0.5,
    packed_insertion: 0.7,
    shuffle: 0.5,
    float_division_per_bit: 0.1,
    division: 6.0,
    division_by_constant: 1.5,
    emulation_factor: 2.5,
    local_atomic: 2.0,
    atomic: 12.0,
    call: 10.0,
    scalar_access: 0.5,
    vector_access: 0.6,
    transposed_access: 1.2,
    interleaved_access: 1.5,
    gather_per_lane: 1.2,
    further_element: 0.3,
    strided_per_lane: 0.7,
    streams_followed: 64.0,
    loop_per_lane: 2.0,
    cache_miss: 8.0,
    many_streams: 8,
    streamed_byte: 0.1,
    load_latency: 5.0,
    gather_latency: 30.0,
    multiplication_latency: 3.0,
    float_latency: 4.0,
    division_latency: 8.0,
    division_latency_per_bit: 0.25,
    window: 150.0,
    slice: 2.0,
    check: 1.5,
    masking: 16.0,
    spilling: 0.7,
    spilling_in_loop: 1.5,
};

/// Where a gather is a scalar load and an insertion for each lane. Measured on AMD's Zen 1.
pub const WITHOUT_GATHERS: Costs = Costs { gather_per_lane: 1.8, ..MODERN };
