//! Loads and stores whose lanes lie anywhere.

use super::places::{LaneAddresses, Places};
use super::{Mask, Widener};
use crate::cpu::analyse::access::Access;
use crate::cpu::analyse::nearby::cycles_from_windows;
use crate::cpu::analyse::tables::LookUp;
use crate::ir::{Opcode, Type, Value, space};

/// The most scalar accesses that one instruction is unrolled into.
const MOST_UNROLLED: i64 = 64;
const WORD: i64 = 4;
/// Scalar loads fill registers of this size, with at most so many addresses in hand.
const PIECE_BITS: u32 = 128;
const MOST_ADDRESSES: u32 = 8;

impl Widener<'_> {
    pub(super) fn emit_scattered(&self, access: &Access) -> Vec<Value> {
        if let Some(look_up) = LookUp::of(access, self.shapes, self.lanes, self.machine) {
            self.look_up(&look_up, || self.gather(access))
        } else if cycles_from_windows(access, self.shapes, self.lanes, self.machine).is_some() {
            self.load_nearby(access, || self.gather(access))
        } else if access.is_load() {
            self.exchange(access).unwrap_or_else(|| self.gather(access))
        } else {
            self.scatter(access)
        }
    }

    /// `words[id ^ distance]` in local memory, as sorts and transforms have it. With a short distance, each register's
    /// lanes read the same few words in another order.
    fn exchange(&self, access: &Access) -> Option<Vec<Value>> {
        const WINDOW: i32 = 8;
        let permute = self.machine.permute?;
        let is_words = access.size == WORD && access.count == 1 && access.address.ty().address_space() == space::LOCAL;
        let sources =
            |value: &Value| value.operands().last().filter(|_| value.is_cast() || value.is(Opcode::LLVMGetElementPtr));
        let is_exchange = std::iter::successors(Some(access.address), sources).any(|index| index.is(Opcode::LLVMXor));
        if !is_words || !is_exchange || self.lanes < WINDOW as u32 || !self.mask.get().is_full() {
            return None;
        }
        let Places::Indexed { base, indices, scale: WORD } = self.places(access.address) else { return None };
        let (builder, lanes) = (self.builder, 0..self.lanes as i32);
        let windows = builder.and(indices, indices.ty().const_int((-WINDOW).into()));
        let is_near = builder.equal(windows, builder.permute(windows, lanes.clone().map(|lane| lane - lane % WINDOW)));
        let piece = |first: i32| {
            let (words, start) = (indices.ty().scalar().vector(WINDOW as u32), builder.extract(windows, first as u32));
            let window = builder.load(words, builder.gep(words.scalar(), base, &[start]), 1);
            builder.intrinsic(permute, &[], &[window, builder.permute(indices, first..first + WINDOW)])
        };
        let permuted = || {
            let pieces = Vec::from_iter(lanes.step_by(WINDOW as usize).map(piece));
            vec![builder.bitcast(builder.concatenate(&pieces), access.element.vector(self.lanes))]
        };
        Some(builder.if_else(self.all(Mask(Some(self.held(is_near)))), permuted, || self.gather(access)))
    }

    fn gather(&self, access: &Access) -> Vec<Value> {
        let (builder, bytes) = (self.builder, access.bytes());
        let has_free_addresses = self.shapes.of(access.address).is_linear() && i64::from(self.lanes) <= MOST_UNROLLED;
        let are_loads_faster = self.mask.get().is_full() && (has_free_addresses || self.machine.gathers_only_for_masks);
        let may_gather = self.machine.has_gather && !are_loads_faster;
        if bytes > 16 * WORD || self.lanes < 4 || (bytes > WORD && bytes % WORD != 0 && access.size > 2) {
            return self.run_in_each_lane(access.instruction, self.lanes < 4);
        }
        if may_gather && access.count == 1 && access.size >= WORD {
            return vec![self.gather_instruction(&self.places(access.address), access.element, access.alignment())];
        }
        if bytes < WORD {
            return self.gather_bytes(access, may_gather);
        }
        let addresses = self.readable_addresses(access.address);
        if access.is_of_quads() {
            return self.emit_quads(access, addresses);
        }
        if access.size == 8 {
            return self.load_each(addresses, &Vec::from_iter((0..access.count).map(|at| (8 * at, access.element))));
        }
        // Words are loaded in pairs, and the last may overlap the one before.
        let (int, long, pairs) = (builder.context.int(32), builder.context.int(64), bytes / (2 * WORD));
        let singles = (2 * WORD * pairs..bytes).step_by(WORD as usize).map(|start| (start.min(bytes - WORD), int));
        let parts = Vec::from_iter((0..pairs).map(|pair| (2 * WORD * pair, long)).chain(singles));
        let mut elements = Vec::new();
        for (loaded, (start, ty)) in self.load_each(addresses, &parts).into_iter().zip(parts) {
            let count = ty.scalar_bits() / 32;
            let words = builder.bitcast(loaded, int.vector(count * self.lanes));
            let column = |word| builder.permute(words, (0..self.lanes).map(|lane| (count * lane + word) as i32));
            elements.truncate((start / access.size) as usize);
            elements.extend((0..count).flat_map(|word| self.split_word(column(word), access)));
        }
        elements
    }

    /// Fewer bytes than a word.
    fn gather_bytes(&self, access: &Access, may_gather: bool) -> Vec<Value> {
        let (builder, int, bytes) = (self.builder, self.builder.context.int(32), access.bytes());
        let places = (may_gather || bytes == 3).then(|| self.places(access.address));
        let words = if let Some(Places::Indexed { base, indices, scale: 1 }) = places {
            let (places, back) = self.words_around(base, indices, bytes);
            let words = match may_gather {
                true => self.gather_instruction(&places, int, 1),
                false => self.load_each(self.readable(places), &[(0, int)])[0],
            };
            builder.lshr(words, builder.shl(back, back.ty().const_int(3)))
        } else {
            let parts = Vec::from_iter((0..access.count).map(|at| (at * access.size, access.element)));
            return self.load_each(self.readable_addresses(access.address), &parts);
        };
        self.split_word(words, access).into_iter().take(access.count as usize).collect()
    }

    /// The elements in each lane's word.
    pub(super) fn split_word(&self, words: Value, access: &Access) -> Vec<Value> {
        let builder = self.builder;
        let narrow = builder.context.int(8 * access.size as u32).vector(self.lanes);
        let element = |at: i64| {
            let bits = builder.cast(Opcode::LLVMTrunc, builder.lshr(words, words.ty().const_int(8 * at)), narrow);
            builder.bitcast(bits, access.element.vector(self.lanes))
        };
        (0..WORD).step_by(access.size as usize).map(element).collect()
    }

    /// Loads each of `parts`, an offset and a type, in every lane.
    fn load_each(&self, addresses: LaneAddresses, parts: &[(i64, Type)]) -> Vec<Value> {
        let builder = self.builder;
        // Left alone, LLVM would work out all addresses before it loads from any, and spill them.
        let widest = parts.iter().map(|(_, ty)| ty.scalar_bits()).max().unwrap_or(PIECE_BITS);
        let length = (PIECE_BITS / widest).min(self.lanes).min(MOST_ADDRESSES);
        let piece = |first: u32| {
            let addresses = Vec::from_iter((first..first + length).map(&addresses));
            let part = |&(offset, ty): &(i64, Type)| {
                let (bits, count) = (builder.context.int(ty.scalar_bits()), PIECE_BITS / ty.scalar_bits());
                let loads = addresses.iter().map(|&address| builder.load(bits, builder.offset_by(address, offset), 1));
                let whole = self.machine.pinned(builder, builder.aggregate(bits.vector(count), loads));
                builder.reinterpret(builder.permute(whole, 0..length as i32), ty.vector(length))
            };
            Vec::from_iter(parts.iter().map(part))
        };
        let pieces = Vec::from_iter((0..self.lanes).step_by(length as usize).map(piece));
        let whole = |part: usize| builder.concatenate(&Vec::from_iter(pieces.iter().map(|piece| piece[part])));
        (0..parts.len()).map(whole).collect()
    }

    fn gather_instruction(&self, places: &Places, element: Type, alignment: u32) -> Value {
        let (ty, addresses) = (element.vector(self.lanes), self.pointers(places, 0));
        let arguments = [addresses, self.active(), ty.zero()];
        let gather = self.builder.intrinsic("llvm.masked.gather", &[ty, addresses.ty()], &arguments);
        gather.set_argument_alignment(0, alignment);
        gather
    }

    fn scatter(&self, access: &Access) -> Vec<Value> {
        let (builder, mask) = (self.builder, self.mask.get());
        let can_unroll = i64::from(self.lanes) * access.count.min(2) <= MOST_UNROLLED;
        let is_by_quads = access.is_of_quads() && self.lanes >= 4;
        let has_free_addresses = self.shapes.of(access.address).is_linear() && mask.is_full() && can_unroll;
        if self.machine.has_mask_registers && access.size >= WORD && access.count <= 2 && !has_free_addresses {
            let places = self.places(access.address);
            for (at, values) in (0..).zip(self.vectors(access.instruction.operand(0))) {
                let addresses = self.pointers(&places, at * access.size);
                let arguments = [values, addresses, self.active()];
                let scatter = builder.intrinsic("llvm.masked.scatter", &[values.ty(), addresses.ty()], &arguments);
                scatter.set_argument_alignment(1, access.alignment());
            }
            return Vec::new();
        }
        let all_on = || {
            self.with_all_lanes(|| match is_by_quads {
                true => self.emit_quads(access, |number| self.lane(number).get(access.address)),
                false => self.run_in_each_lane(access.instruction, can_unroll),
            })
        };
        let some_off = || self.run_in_each_lane(access.instruction, false);
        match mask.is_full() {
            true => all_on(),
            false if is_by_quads || i64::from(self.lanes) * access.count.min(2) <= MOST_UNROLLED / 4 => {
                builder.if_else(self.all(mask), all_on, some_off)
            }
            false => some_off(),
        }
    }
}
