//! Work-group and sub-group functions on any type, reduced to the few that `opencl/group_fold.cl` defines.

use super::conversion::range_of;
use super::emitter::{Call, Emitter, Operand, lanes_of};
use super::signature::{Element, INT, UINT, ULONG};
use crate::ir::{FloatPredicate, Linkage, Opcode, Value, space};
use crate::primitive::{Primitive, Reduction};

/// In the order of `enum operation` and `enum extent` in `opencl/group.h`.
const OPERATIONS: [&str; 7] = ["add", "mul", "min", "max", "and", "or", "xor"];
const EXTENTS: [&str; 3] = ["reduce_", "scan_inclusive_", "scan_exclusive_"];

/// What comes before the extent in a name, and the function that does the work.
const SCOPES: [(&str, &str); 5] = [
    ("work_group_", "fold_work_group"),
    ("sub_group_", "fold_sub_group"),
    ("intel_sub_group_", "fold_sub_group"),
    ("sub_group_non_uniform_", "fold_active_lanes"),
    ("sub_group_clustered_", "fold_active_lanes"),
];

const SCRATCH: &str = "work_group.scratch";

impl Emitter<'_> {
    pub(super) fn group(&self, call: Call) -> Option<Value> {
        match (call.name, call.arguments) {
            ("work_group_scratch", []) => Some(self.scratch()),
            ("work_group_broadcast", [x, ids @ ..]) if x.lanes == 1 && (1..=3).contains(&ids.len()) => {
                let bits =
                    Operand::new(self.bitcast(x.value, self.bits_type(x.ty())), UINT.with_bits(x.element.bits()));
                let mut arguments: Vec<Operand> = [bits].iter().chain(ids).map(|x| self.convert(*x, ULONG)).collect();
                arguments.resize(4, Operand::new(self.context.i64(0), ULONG));
                let shared = self.apply("share_in_work_group", &arguments)?;
                Some(self.bitcast(self.convert(shared, bits.element).value, x.ty()))
            }
            ("sub_group_non_uniform_all_equal", &[x]) => {
                let first = self.apply("sub_group_broadcast_first", &[x])?.value;
                let is_same = match x.element {
                    Element::Float(_) => self.fcmp(FloatPredicate::LLVMRealOEQ, x.value, first),
                    _ => self.equal(x.value, first),
                };
                let is_same = Operand::new(self.resize(is_same, self.context.int(32), false), INT);
                self.builtin("sub_group_all", &[is_same], call.result)
            }
            (name, _) if name.starts_with("intel_sub_group_block_") => self.block_access(call),
            (_, [x, ..]) if x.lanes == 1 && x.element.bits() > 0 => {
                self.exchange_lanes(call).or_else(|| self.fold(call))
            }
            _ => None,
        }
    }

    /// The local memory through which work-group functions exchange values.
    fn scratch(&self) -> Value {
        self.module.variable(SCRATCH).unwrap_or_else(|| {
            let ty = self.context.int(64).array(self.library.target.scratch_slots.into());
            let variable = self.module.add_variable(SCRATCH, ty, space::LOCAL);
            variable.set_initializer(ty.undef());
            variable.set_linkage(Linkage::LLVMInternalLinkage);
            variable.set_alignment(8);
            variable
        })
    }

    /// Broadcasts, shuffles and rotations.
    fn exchange_lanes(&self, call: Call) -> Option<Value> {
        let name = call.name.strip_prefix("intel_").unwrap_or(call.name).strip_prefix("sub_group_")?;
        let values: Vec<Value> = call.arguments.iter().map(|argument| argument.value).collect();
        let own = || self.query("get_sub_group_local_id");
        let lane = match (name, &values[1..]) {
            ("broadcast" | "non_uniform_broadcast" | "shuffle", &[lane]) => lane,
            ("broadcast_first", []) => self.query("first_active_lane")?,
            ("shuffle_xor", &[mask]) => self.xor(own()?, mask),
            ("shuffle_up", &[delta] | &[_, delta]) => self.sub(own()?, delta),
            ("shuffle_down" | "rotate", &[delta] | &[_, delta]) => self.add(own()?, delta),
            ("clustered_rotate", &[delta, cluster]) => {
                let (own, within) = (own()?, self.sub(cluster, self.context.i32(1)));
                self.or(self.and(own, self.not(within)), self.and(self.add(own, delta), within))
            }
            _ => return None,
        };
        let size = self.query("get_max_sub_group_size")?;
        let from_lane = |value| self.shuffle_scalar(value, self.and(lane, self.sub(size, self.context.i32(1))));
        // Intel's shifts take the lanes that fall outside the sub-group from a second value.
        let (inside, outside) = match (name, &values[..]) {
            ("shuffle_up", &[previous, current, _]) => (current, previous),
            ("shuffle_down", &[current, next, _]) => (current, next),
            _ => return from_lane(values[0]),
        };
        Some(self.select(self.below(lane, size), from_lane(inside)?, from_lane(outside)?))
    }

    fn shuffle_scalar(&self, value: Value, lane: Value) -> Option<Value> {
        let (int, bits) = (self.context.int(32), self.bitcast(value, self.bits_type(value.ty())));
        if self.library.target.lanes_are_vectors && value.ty().scalar_bits() == 64 {
            return Some(self.bitcast(Primitive::Shuffle.call(self, &[bits, lane], bits.ty()), value.ty()));
        }
        let mut result = bits.ty().zero();
        for shift in (0..value.ty().scalar_bits()).step_by(32).map(|shift| bits.ty().const_int(shift.into())) {
            let word = self.resize(self.lshr(bits, shift), int, false);
            let word = self.apply("shuffle_word", &[Operand::new(word, UINT), Operand::new(lane, UINT)])?;
            result = self.or(result, self.shl(self.resize(word.value, bits.ty(), false), shift));
        }
        Some(self.bitcast(result, value.ty()))
    }

    /// Reductions and scans. The library has them for types of 32 and 64 bits.
    fn fold(&self, call: Call) -> Option<Value> {
        let (function, extent, operation) = SCOPES.iter().find_map(|&(scope, function)| {
            let rest = call.name.strip_prefix(scope)?;
            (0..).zip(EXTENTS).find_map(|(extent, name)| Some((function, extent, rest.strip_prefix(name)?)))
        })?;
        let is_of_work_group = function == "fold_work_group";
        let function = if is_of_work_group && self.library.target.folds_serially { "fold_serially" } else { function };
        let (operation, is_logical) =
            operation.strip_prefix("logical_").map_or((operation, false), |rest| (rest, true));
        let code = OPERATIONS.iter().position(|name| *name == operation)?;

        let mut x = call.arguments[0];
        if is_logical {
            x = x.with(self.cast(Opcode::LLVMZExt, self.is_nonzero(x.value), x.ty()));
        }
        let identity = match (operation, x.element) {
            ("mul", Element::Float(_)) => x.ty().const_float(1.0),
            ("min", Element::Float(_)) => x.ty().const_float(f64::INFINITY),
            ("max", Element::Float(_)) => x.ty().const_float(f64::NEG_INFINITY),
            (_, Element::Float(_)) => x.ty().zero(),
            ("mul", _) => x.ty().const_int(1),
            ("min", element) => x.ty().const_int(range_of(element).1 as i64),
            ("max", element) => x.ty().const_int(range_of(element).0 as i64),
            ("and", _) => x.ty().const_int(if is_logical { 1 } else { -1 }),
            _ => x.ty().zero(),
        };
        let widen = |value| self.convert(x.with(value), x.element.with_bits(x.element.bits().max(32)));
        let reduction = [("add", Reduction::Add), ("min", Reduction::Min), ("max", Reduction::Max)];
        let is_whole_sub_group = !is_of_work_group && call.arguments.len() == 1;
        let target = self.library.target;
        let has_primitive = (target.threads_are_sub_groups && x.element.bits() <= 32)
            || (target.lanes_are_vectors && !matches!(x.element, Element::Float(_)));
        if let Some((_, reduction)) = reduction.into_iter().find(|entry| entry.0 == operation)
            && has_primitive
            && is_whole_sub_group
            && EXTENTS[extent as usize] == "reduce_"
        {
            let (wide, is_signed) = (widen(x.value), x.element.is_signed());
            let arguments = [wide, widen(identity), self.uint(reduction as u32), self.uint(is_signed.into())];
            let total = Primitive::Reduce.call(self, &arguments.map(|argument| argument.value), wide.ty());
            return Some(self.convert(wide.with(total), x.element).value);
        }
        let mut arguments = vec![widen(x.value), widen(identity), self.uint(code as u32), self.uint(extent)];
        if function == "fold_active_lanes" {
            arguments.push(call.arguments.get(1).copied().unwrap_or_else(|| self.uint(u32::BITS)));
        }
        Some(self.convert(self.apply(function, &arguments)?, x.element).value)
    }

    /// `cl_intel_subgroups`: element `i` of each lane is in the `i`th row, as wide as the sub-group, of a block.
    fn block_access(&self, call: Call) -> Option<Value> {
        let is_read = call.name.starts_with("intel_sub_group_block_read");
        let (data, place) = match call.arguments.split_last()? {
            _ if is_read => (None, call.arguments),
            (data, place) if call.name.starts_with("intel_sub_group_block_write") => (Some(data.value), place),
            _ => return None,
        };
        let ty = data.map_or(call.result, Value::ty);
        let (lane, width) = (self.query("get_sub_group_local_id")?, self.query("get_max_sub_group_size")?);
        if self.library.target.threads_are_sub_groups {
            let place = match place {
                [image, corner] => [image.value, corner.value],
                [base] => [base.value, self.gep(ty.scalar(), base.value, &[lane])],
                _ => return None,
            };
            let primitive = if is_read { Primitive::BlockRead } else { Primitive::BlockWrite };
            return Some(primitive.call(self, &[&place[..], data.as_slice()].concat(), call.result));
        }
        let size = self.uint(ty.scalar_bits() / 8);
        let data = data.map(|data| self.leaves(data));
        let access = |row: u32| {
            let element = data.as_ref().map(|data| data[row as usize]);
            match (place, element) {
                (&[image, corner], None) => {
                    let arguments = [image, corner, self.uint(row), size];
                    Some(self.resize(
                        self.builtin("read_block_element", &arguments, self.context.int(64))?,
                        ty.scalar(),
                        false,
                    ))
                }
                (&[image, corner], Some(element)) => {
                    let element = Operand::new(self.resize(element, self.context.int(64), false), ULONG);
                    self.builtin("write_block_element", &[image, corner, self.uint(row), size, element], call.result)
                }
                ([base], _) => {
                    let index = self.add(lane, self.mul(width, self.uint(row).value));
                    let (address, alignment) = (self.gep(ty.scalar(), base.value, &[index]), ty.scalar_bits() / 8);
                    Some(match element {
                        Some(element) => self.store(element, address, alignment),
                        None => self.load(ty.scalar(), address, alignment),
                    })
                }
                _ => None,
            }
        };
        let results = (0..lanes_of(ty)).map(access).collect::<Option<Vec<_>>>()?;
        Some(if is_read { self.from_leaves(ty, &results) } else { self.nothing() })
    }
}
