//! What the lanes of a thread do together: shuffles, and reads and writes of blocks.

use super::elements::Element;
use super::origins::Origin;
use super::{Selector, unsupported};
use crate::intel::isa::message::{BLOCK_UNIT, LONGEST_BLOCK, MOST_IMAGE_ROWS};
use crate::intel::isa::{Condition, Opcode, Type};
use crate::intel::ssa::{Operation, Rows, Source};
use crate::primitive::{Query, Reduction};
use crate::{Result, ir};
use cruller_core::intel::payload::SurfaceSource;

/// The most bytes of an image that move at once. They pass through as many registers.
const MOST_IMAGE_BYTES: u32 = 512;

impl Selector<'_> {
    /// A value as one lane has it, whether or not that lane is on.
    fn in_lane(&mut self, value: Source, lane: u32) -> Source {
        if value.bits().is_some() {
            value
        } else {
            self.build.copy(Operation::Shuffle, value, &[Source::constant(lane)])
        }
    }

    pub(super) fn shuffle(&mut self, word: Source, lane: Source) -> Source {
        let lane = self.build.and(lane, Source::constant(self.sub_group_size - 1));
        // A byte or a word is better widened afterwards, but bytes cannot be gathered.
        let narrow = self.build.extended_from(word).filter(|&it| lane.bits().is_some() || self.build.size_of(it) > 1);
        let whole = narrow.unwrap_or(word);
        let is_row = whole.value().is_some_and(|value| self.rows.contains(&value));
        let whole = if is_row && lane.bits().is_some() { whole } else { self.with_idle_lanes_cleared(whole) };
        let place = if lane.bits().is_some() {
            lane
        } else {
            let offset = self.build.multiply(lane, Source::constant(self.build.size_of(whole)));
            self.with_idle_lanes_cleared(offset)
        };
        let chosen = self.build.copy(Operation::Shuffle, whole, &[place]);
        narrow.map_or(chosen, |narrow| self.build.widened(Source { term: chosen.term, ..narrow }))
    }

    /// The call takes a value, the identity, the [`Reduction`] and whether integers are signed.
    pub(super) fn reduction(&mut self, call: ir::Value) -> Result<Vec<Element>> {
        let [kind, is_signed] = [2, 3].map(|index| call.operand(index).as_uint());
        let kind = kind.and_then(|kind| Reduction::ALL.get(kind as usize)).ok_or_else(|| unsupported(call))?;
        let operation = match kind {
            Reduction::Add => Operation::Reduce(Opcode::Add, None),
            Reduction::Min => Operation::Reduce(Opcode::Sel, Some(Condition::Less)),
            Reduction::Max => Operation::Reduce(Opcode::Sel, Some(Condition::GreaterOrEqual)),
        };
        let ty = if call.ty().is_float() { Type::F32 } else { Type::integer(32, is_signed == Some(1)) };
        let (value, identity) = (self.scalar(call.operand(0))?.low, self.scalar(call.operand(1))?.low);
        let sources = [self.build.in_register(value), identity];
        Ok(vec![self.build.emit(operation, ty, &sources).into()])
    }

    /// A shuffle may name a lane that is off, whose part of a register holds whatever was last there.
    fn with_idle_lanes_cleared(&mut self, source: Source) -> Source {
        let source = self.build.in_register(source);
        self.build.copy(Operation::ClearIdle, source, &[])
    }

    /// The linear local id of the first lane, which the payload has even if that lane is off.
    pub(super) fn first_local_id(&mut self) -> Source {
        let mut linear = Source::ZERO;
        for dimension in (0..3).rev() {
            let size = self.query(Query::LocalSize, dimension).low;
            let id = self.query(Query::LocalId, dimension).low;
            let first = self.build.extended_from(id).map_or(id, |words| {
                let first = self.in_lane(words, 0);
                self.build.widened(first)
            });
            let before = self.build.multiply(linear, size);
            linear = self.build.add(before, first);
        }
        linear
    }

    /// The call takes an image and a corner, or a pointer to the block and one to the lane's first element; and then
    /// the data, if it writes. All lanes are on, and agree on the place.
    pub(super) fn block_access(&mut self, call: ir::Value, is_write: bool) -> Result<Vec<Element>> {
        let (base, second) = (call.operand(0), call.operand(1));
        let ty = if is_write { call.operand(2).ty() } else { call.ty() };
        let data = if is_write { self.elements(call.operand(2))? } else { Vec::new() };
        let (size, count) = (ty.scalar_bits() / 8, if ty.is_vector() { ty.member_count() as u32 } else { 1 });
        let row_bytes = size * self.sub_group_size;
        let is_image = second.ty().is_vector();
        let (source, place, most_rows) = if is_image {
            let image = self.scalar(base)?.low;
            let corner = self.elements(second)?;
            let [x, y] = corner[..] else { return Err(unsupported(call)) };
            let most_rows = (MOST_IMAGE_BYTES / row_bytes).min(MOST_IMAGE_ROWS);
            (SurfaceSource::Image(self.image_argument(image)?), [x.low, y.low], most_rows)
        } else {
            // A message for each row does as well for 64-bit elements, which it splits into their halves.
            let suits_block = count.is_power_of_two() && count * row_bytes >= BLOCK_UNIT && size < 8;
            let Some(source) = self.origins.of(base).and_then(Origin::surface).filter(|_| suits_block) else {
                return self.rows_by_lane(second, ty.scalar(), count, row_bytes, &data);
            };
            let offset = self.scalar(base)?.offset;
            let (varying, fixed) = self.build.split_constant(offset);
            (source, [varying, Source::constant(fixed)], LONGEST_BLOCK / row_bytes)
        };
        let rows = Rows { surface: self.surface_index(source)?, size: size as u8, is_write, is_image };
        let [first, second] = place.map(|part| self.in_lane(part, 0));
        let mut results = Vec::new();
        for start in (0..count).step_by(most_rows as usize) {
            let step = if is_image { start } else { start * row_bytes };
            let place = [first, self.build.add(second, Source::constant(step))];
            let range = start as usize..count.min(start + most_rows) as usize;
            match is_write {
                true => self.write_rows(rows, place, &data[range]),
                false => results.extend(self.read_rows(rows, place, range.len())),
            }
        }
        Ok(results)
    }

    fn read_rows(&mut self, rows: Rows, place: [Source; 2], count: usize) -> Vec<Element> {
        let sizes = vec![u32::from(rows.size.min(4)); count * rows.parts()];
        let results = self.build.append(Operation::Rows(rows), Type::U32, &sizes, &place, None);
        self.rows.extend(results.iter().filter_map(|result| result.value()));
        let element = |parts: &[Source]| match *parts {
            [low, high] => Element { low, high, offset: Source::ZERO },
            _ if rows.size < 4 => self.build.widened(parts[0]).into(),
            _ => parts[0].into(),
        };
        results.chunks(rows.parts()).map(element).collect()
    }

    fn write_rows(&mut self, rows: Rows, place: [Source; 2], data: &[Element]) {
        let mut sources = place.to_vec();
        if !rows.is_image {
            let offset = self.build.add(place[0], place[1]);
            sources = vec![self.build.shift_by(Opcode::Shr, offset, BLOCK_UNIT.ilog2()), Source::ZERO];
        }
        for part in data.iter().flat_map(|element| [element.low, element.high].into_iter().take(rows.parts())) {
            let part = self.build.in_register(part).view(Type::integer(8 * u32::from(rows.size), false));
            sources.push(if rows.size < 4 { self.build.traced(part) } else { part });
        }
        self.build.append(Operation::Rows(rows), Type::U32, &[], &sources, None);
    }

    /// Each lane moves its own elements, from `pointer` on. With no `data`, it reads.
    fn rows_by_lane(
        &mut self,
        pointer: ir::Value,
        ty: ir::Type,
        count: u32,
        row_bytes: u32,
        data: &[Element],
    ) -> Result<Vec<Element>> {
        let (routes, mut results) = (self.routes(pointer, ty.scalar_bits() / 8)?, Vec::new());
        for row in 0..count {
            match data.get(row as usize) {
                Some(&element) => self.write(&routes, row * row_bytes, ty, &[element], false),
                None => results.extend(self.read(&routes, row * row_bytes, ty, false)),
            }
        }
        Ok(results)
    }
}
