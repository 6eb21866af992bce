//! Loads and stores whose lanes lie anywhere.

use super::Widener;
use super::places::Places;
use crate::cpu::analyse::access::Access;
use crate::ir::{Opcode, Type, Value};

/// The most scalar accesses that one instruction is unrolled into.
const MOST_UNROLLED: i64 = 64;
const WORD: i64 = 4;

impl Widener<'_> {
    pub(super) fn emit_scattered(&self, access: &Access) -> Vec<Value> {
        if access.is_load() { self.gather(access) } else { self.scatter(access) }
    }

    fn gather(&self, access: &Access) -> Vec<Value> {
        let (builder, bytes) = (self.builder, access.bytes());
        let has_free_addresses = self.shapes.of(access.address).is_linear() && self.mask.get().is_full();
        let may_gather = self.machine.has_gather && !(has_free_addresses && i64::from(self.lanes) <= MOST_UNROLLED);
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
            return self.emit_quads(access, |lane| addresses[lane as usize]);
        }
        if access.size == 8 {
            return (0..access.count).map(|at| self.load_each(&addresses, 8 * at, access.element)).collect();
        }
        // Words are loaded in pairs, and the last may overlap the one before.
        let mut elements = Vec::new();
        while let done @ ..64 = elements.len() as i64 * access.size
            && done < bytes
        {
            let start = done.min(bytes - WORD);
            let words = if bytes - done >= 2 * WORD {
                let pairs = self.load_each(&addresses, start, builder.context.int(64));
                let words = builder.bitcast(pairs, builder.context.int(32).vector(2 * self.lanes));
                [0, 1].map(|half| builder.permute(words, (0..self.lanes as i32).map(|lane| 2 * lane + half))).to_vec()
            } else {
                vec![self.load_each(&addresses, start, builder.context.int(32))]
            };
            let all = words.into_iter().flat_map(|word| self.split_word(word, access));
            elements.extend(all.skip(((done - start) / access.size) as usize));
        }
        elements
    }

    /// Fewer bytes than a word. Reading up to the nearest multiple of 4 on either side cannot fault.
    fn gather_bytes(&self, access: &Access, may_gather: bool) -> Vec<Value> {
        let (builder, int, bytes) = (self.builder, self.builder.context.int(32), access.bytes());
        let places = (may_gather || bytes == 3).then(|| self.places(access.address));
        let words = if let Some(places @ Places::Indexed { scale: 1, .. }) = places {
            let low_bits = builder.and(self.low_words(&places), int.vector(self.lanes).const_int(WORD - 1));
            let back = builder.math("llvm.umin", &[low_bits, low_bits.ty().const_int(WORD - bytes)]);
            let places = self.moved_back(places, back);
            let words = match may_gather {
                true => self.gather_instruction(&places, int, 1),
                false => self.load_each(&self.readable(&places), 0, int),
            };
            builder.lshr(words, builder.shl(back, back.ty().const_int(3)))
        } else {
            let addresses = self.readable_addresses(access.address);
            return (0..access.count).map(|at| self.load_each(&addresses, at * access.size, access.element)).collect();
        };
        self.split_word(words, access).into_iter().take(access.count as usize).collect()
    }

    /// The elements in each lane's word.
    fn split_word(&self, words: Value, access: &Access) -> Vec<Value> {
        let builder = self.builder;
        let narrow = builder.context.int(8 * access.size as u32).vector(self.lanes);
        let element = |at: i64| {
            let bits = builder.cast(Opcode::LLVMTrunc, builder.lshr(words, words.ty().const_int(8 * at)), narrow);
            builder.bitcast(bits, access.element.vector(self.lanes))
        };
        (0..WORD).step_by(access.size as usize).map(element).collect()
    }

    fn load_each(&self, addresses: &[Value], offset: i64, ty: Type) -> Value {
        let builder = self.builder;
        let loads = addresses.iter().map(|&address| builder.load(ty, builder.offset_by(address, offset), 1));
        builder.aggregate(ty.vector(self.lanes), loads)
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
