//! Built-ins that stand directly on a back end's primitives: work-item functions, barriers, clocks and sub-group exchanges.

use super::emitter::{Call, Emitter};
use crate::ir::{Value, space};
use crate::primitive::{Primitive, Query};

/// Each function that takes a dimension, with its query and its value for a dimension that does not exist.
const BY_DIMENSION: [(&str, Query, i64); 8] = [
    ("get_global_id", Query::GlobalId, 0),
    ("get_local_id", Query::LocalId, 0),
    ("get_group_id", Query::GroupId, 0),
    ("get_global_offset", Query::GlobalOffset, 0),
    ("get_global_size", Query::GlobalSize, 1),
    ("get_local_size", Query::LocalSize, 1),
    ("get_enqueued_local_size", Query::EnqueuedLocalSize, 1),
    ("get_num_groups", Query::GroupCount, 1),
];

impl Emitter<'_> {
    /// Where a sub-group is a thread, the back end knows what the library would work out from the local ids.
    pub(super) fn place_in_thread(&self, call: Call) -> Option<Value> {
        let primitive = match (call.name, call.arguments) {
            ("get_sub_group_id", []) => Primitive::SubGroupId,
            ("get_sub_group_local_id", []) => Primitive::SubGroupLane,
            _ => return None,
        };
        self.library.target.threads_are_sub_groups.then(|| primitive.call(self, &[], self.context.int(32)))
    }

    pub(super) fn work_item(&self, call: Call) -> Option<Value> {
        let (int, void) = (self.context.int(32), self.context.void());
        let values: Vec<Value> = call.arguments.iter().map(|argument| argument.value).collect();
        let global = self.context.pointer(space::GLOBAL);
        Some(match (call.name, &values[..]) {
            ("get_work_dim", []) => Primitive::WorkDim.call(self, &[], int),
            ("get_max_sub_group_size", []) => Primitive::SubGroupSize.call(self, &[], int),
            ("barrier" | "work_group_barrier", &[flags, ..]) => Primitive::Barrier.call(self, &[flags], void),
            ("sub_group_barrier", [_, ..]) => Primitive::SubGroupBarrier.call(self, &[], void),
            ("shuffle_word", [_, _]) => Primitive::Shuffle.call(self, &values, int),
            ("ballot_word", [_]) => Primitive::Ballot.call(self, &values, int),
            ("address_space_of", [_]) => Primitive::AddressSpace.call(self, &values, int),
            ("printf_buffer", []) => Primitive::PrintfBuffer.call(self, &[], global),
            ("enqueue_state", []) => Primitive::EnqueueState.call(self, &[], global),
            (name, []) => {
                let clock = match name.strip_prefix("clock_read_")?.trim_start_matches("hilo_") {
                    "device" => Primitive::DeviceClock,
                    "work_group" | "sub_group" => Primitive::GroupClock,
                    _ => return None,
                };
                self.bitcast(clock.call(self, &[], self.context.int(64)), call.result)
            }
            (name, &[dimension]) => {
                let &(_, query, outside) = BY_DIMENSION.iter().find(|entry| entry.0 == name)?;
                let value = (0..3).fold(self.context.i64(outside), |otherwise, index| {
                    let value = query.ask(self, index as usize);
                    self.select(self.equal(dimension, dimension.ty().const_int(index)), value, otherwise)
                });
                self.resize(value, call.result, false)
            }
            _ => return None,
        })
    }
}
