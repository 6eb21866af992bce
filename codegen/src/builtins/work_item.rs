//! Built-ins that stand directly on a back end's primitives: work-item functions, barriers and sub-group exchanges.

use super::PRIMITIVE_PREFIX;
use super::emitter::{Call, Emitter};
use crate::ir::{Function, Type, Value, space};

/// Each function that takes a dimension, with its primitive and its value for a dimension that does not exist.
const BY_DIMENSION: [(&str, &str, i64); 8] = [
    ("get_global_id", "global_id", 0),
    ("get_local_id", "local_id", 0),
    ("get_group_id", "group_id", 0),
    ("get_global_offset", "global_offset", 0),
    ("get_global_size", "global_size", 1),
    ("get_local_size", "local_size", 1),
    ("get_enqueued_local_size", "enqueued_local_size", 1),
    ("get_num_groups", "group_count", 1),
];

impl Emitter<'_> {
    pub(super) fn work_item(&self, call: Call) -> Option<Value> {
        let (int, void) = (self.context.int(32), self.context.void());
        let values: Vec<Value> = call.arguments.iter().map(|argument| argument.value).collect();
        Some(match (call.name, &values[..]) {
            ("get_work_dim", []) => self.pure_primitive("work_dim", &[], int),
            ("get_max_sub_group_size", []) => self.pure_primitive("sub_group_size", &[], int),
            ("barrier" | "work_group_barrier", &[flags, ..]) => self.convergent_primitive("barrier", &[flags], void),
            ("sub_group_barrier", [_, ..]) => self.convergent_primitive("sub_group_barrier", &[], void),
            ("shuffle_word", [_, _]) => self.convergent_primitive("sub_group_shuffle", &values, int),
            ("ballot_word", [_]) => self.convergent_primitive("sub_group_ballot", &values, int),
            ("address_space_of", [_]) => self.pure_primitive("address_space", &values, int),
            ("printf_buffer" | "enqueue_state", []) => {
                self.pure_primitive(call.name, &[], self.context.pointer(space::GLOBAL))
            }
            (name, &[dimension]) => {
                let &(_, primitive, outside) = BY_DIMENSION.iter().find(|entry| entry.0 == name)?;
                let value = (0..3).fold(self.context.i64(outside), |otherwise, index| {
                    let value = self.pure_primitive(primitive, &[self.context.i32(index)], self.context.int(64));
                    self.select(self.equal(dimension, dimension.ty().const_int(index)), value, otherwise)
                });
                self.resize(value, call.result, false)
            }
            _ => return None,
        })
    }

    /// Calls a primitive whose result depends only on its arguments and on the work-item.
    pub fn pure_primitive(&self, name: &str, arguments: &[Value], result: Type) -> Value {
        let function = self.primitive(name, arguments, result);
        for attribute in ["memory", "speculatable", "nosync"] {
            function.add_attribute(attribute, 0);
        }
        self.call(function, arguments)
    }

    fn convergent_primitive(&self, name: &str, arguments: &[Value], result: Type) -> Value {
        let function = self.primitive(name, arguments, result);
        function.add_attribute("convergent", 0);
        self.block().function().add_attribute("convergent", 0);
        self.call(function, arguments)
    }

    fn primitive(&self, name: &str, arguments: &[Value], result: Type) -> Function {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let function = self.module.declare(&format!("{PRIMITIVE_PREFIX}{name}"), result.function(&types));
        function.add_attribute("nounwind", 0);
        function.add_attribute("willreturn", 0);
        function
    }
}
