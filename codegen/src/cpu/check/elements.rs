//! Finds the elements of a vector that an access is about. Clang loads a whole vector to read one, and stores all of it
//! back to write one.

use crate::ir::{Opcode, Value};
use cruller_core::check::Elements;

/// How many operations on a vector are followed.
const DEEPEST_USE: u32 = 4;

pub fn of(access: Value) -> Elements {
    let (ty, address) = (access.data_type(), access.address());
    let Some(address) = address.filter(|_| ty.is_vector() && ty.member_count() < u32::BITS.into()) else {
        return Elements::default();
    };
    let all = (1 << ty.member_count()) - 1;
    let mask = all
        & match access.opcode() {
            Some(Opcode::LLVMLoad) => used_lanes(access, address, DEEPEST_USE),
            Some(Opcode::LLVMStore) => changed_lanes(access.operand(0), address, DEEPEST_USE),
            _ => all,
        };
    if mask == all || (mask == 0 && access.is(Opcode::LLVMStore)) {
        Elements::default()
    } else {
        Elements { size: ty.scalar_bits() / 8, mask }
    }
}

fn bit(lane: Option<u64>) -> Option<u32> {
    1u32.checked_shl(lane?.try_into().ok()?)
}

/// A bit for each element of `vector` that is not just what was loaded from `address`.
fn changed_lanes(vector: Value, address: Value, depth: u32) -> u32 {
    let in_operand = |index| changed_lanes(vector.operand(index), address, depth - 1);
    match vector.opcode() {
        Some(Opcode::LLVMLoad) if vector.operand(0) == address => 0,
        Some(Opcode::LLVMInsertElement) if depth > 0 => {
            in_operand(0) | bit(vector.operand(2).as_uint()).unwrap_or(u32::MAX)
        }
        Some(Opcode::LLVMShuffleVector) if depth > 0 => {
            let length = vector.operand(0).ty().member_count();
            let moved =
                (0..).zip(vector.shuffle_mask()).filter(|&(lane, source)| lane >= length || lane != source as u64);
            moved.fold(in_operand(0), |lanes, (lane, _)| lanes | bit(Some(lane)).unwrap_or(u32::MAX))
        }
        _ => u32::MAX,
    }
}

/// A bit for each element of `vector` that is used for more than being stored back to `address`.
fn used_lanes(vector: Value, address: Value, depth: u32) -> u32 {
    let by_user = |user: Value| match user.opcode() {
        Some(Opcode::LLVMStore) if user.operand(1) == address => changed_lanes(vector, address, DEEPEST_USE),
        Some(Opcode::LLVMExtractElement) => bit(user.operand(1).as_uint()).unwrap_or(u32::MAX),
        Some(Opcode::LLVMInsertElement) if depth > 0 => {
            used_lanes(user, address, depth - 1) & !bit(user.operand(2).as_uint()).unwrap_or(0)
        }
        Some(Opcode::LLVMShuffleVector) if depth > 0 => {
            let (wanted, length) = (used_lanes(user, address, depth - 1), vector.ty().member_count());
            let sources =
                (0..).zip(user.shuffle_mask()).filter(|&(lane, _)| bit(Some(lane)).unwrap_or(u32::MAX) & wanted != 0);
            let sources = sources.filter_map(|(_, source)| u64::try_from(source).ok());
            let own = sources.filter(|source| user.operand((source / length) as u32) == vector);
            own.fold(0, |lanes, source| lanes | bit(Some(source % length)).unwrap_or(u32::MAX))
        }
        _ => u32::MAX,
    };
    vector.users().fold(0, |lanes, user| lanes | by_user(user))
}
