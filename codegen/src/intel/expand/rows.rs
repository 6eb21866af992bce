//! Block messages, which move rows of neighbouring elements for the whole thread.

use super::messages::{send, whole};
use super::view::{Home, Span, View};
use super::{Expander, template};
use crate::intel::isa::message::{BlockHeader, Request, WIDEST_IMAGE_ROW};
use crate::intel::isa::{Condition, File, GRF, Instruction, Lanes, Opcode, Predicate, Type};
use crate::intel::ssa::{self, Rows, Source, Value};
use rustc_hash::FxHashSet;

/// The sources that come before the data.
const PLACE: usize = 2;

/// Where the rows lie in their messages. An image's rows may be too wide for one, and are then cut into columns.
pub struct RowsPlan {
    rows: Rows,
    count: u32,
    columns: u32,
    /// The bytes of a row in one column.
    width: u32,
    /// The first row. Each column's message is a chunk, which for a write starts with the header.
    start: Home,
}

impl RowsPlan {
    /// The home of a result, or of a source after the place.
    fn home(&self, index: usize) -> Home {
        let (row, part) = (index / self.rows.parts(), index % self.rows.parts());
        Home { byte: self.start.byte + row as u32 * self.width + 4 * part as u32, ..self.start }.normalized()
    }

    /// Whether a row lies in the message as any value would in a register.
    fn holds_values(&self) -> bool {
        self.columns == 1 && self.rows.parts() == 1
    }
}

impl Expander<'_> {
    pub(super) fn plan_rows(
        &mut self,
        instruction: &ssa::Instruction,
        rows: Rows,
        computed: &FxHashSet<Value>,
    ) -> RowsPlan {
        let (results, data) = (&instruction.results, &instruction.sources[PLACE..]);
        let is_scalar = results.first().is_some_and(|&result| self.is_uniform(result));
        let (size, lanes) = (u32::from(rows.size), if is_scalar { 1 } else { self.program.lanes });
        let columns = if rows.is_image { (size * lanes).div_ceil(WIDEST_IMAGE_ROW) } else { 1 };
        let (count, width) = (((results.len() + data.len()) / rows.parts()) as u32, size * lanes / columns);
        let header = if rows.is_write { GRF } else { 0 };
        let chunk_bytes = header + (count * width).next_multiple_of(GRF);
        let file = File::Virtual(self.program.new_register(columns * chunk_bytes));
        let lane_bytes = if is_scalar { 0 } else { size };
        let start = Home { file, byte: header, lane_bytes, chunk_lanes: lanes / columns, chunk_bytes };
        let plan = RowsPlan { rows, count, columns, width, start };
        self.settled.extend(results);
        if plan.holds_values() {
            for (index, result) in results.iter().enumerate() {
                self.homes[result.index()] = Some(plan.home(index));
            }
            for (index, source) in data.iter().enumerate() {
                let fits = |value: &Value| self.function.values[value.index()].size == size && !self.is_uniform(*value);
                if let Some(value) = source.value().filter(|value| self.can_move_in(*value, computed) && fits(value)) {
                    self.homes[value.index()] = Some(plan.home(index));
                }
            }
        }
        plan
    }

    pub(super) fn transfer_rows(&mut self, instruction: &ssa::Instruction, plan: &RowsPlan) {
        let all = Span::unmasked(self.program.lanes);
        for (index, &source) in instruction.sources[PLACE..].iter().enumerate() {
            let (from, to) = (self.view(source), plan.home(index));
            if from.home != Some(to) {
                self.emit(Opcode::Mov, all, to.view(source.ty), &[from]);
            }
        }
        for column in 0..plan.columns {
            self.send_column(instruction, plan, column);
        }
        for (index, &result) in instruction.results.iter().enumerate().filter(|_| !plan.holds_values()) {
            let ty = Type::integer(8 * u32::from(plan.rows.size), false);
            let to = self.home(result).view(ty);
            self.emit(Opcode::Mov, all, to, &[plan.home(index).view(ty)]);
        }
    }

    fn send_column(&mut self, instruction: &ssa::Instruction, plan: &RowsPlan, column: u32) {
        let Rows { surface, is_write, is_image, .. } = plan.rows;
        let message = Home::scalar(plan.start.file, column * plan.start.chunk_bytes);
        let header = if is_write { message } else { Home::scalar(File::Virtual(self.program.new_register(GRF)), 0) };
        let field = |dword: BlockHeader| header.view(Type::U32).part(Type::U32, dword as u8);
        let [first, second] = [instruction.sources[0], instruction.sources[1]];
        let request = if is_image {
            self.copy_thread_header(header);
            self.set_to_sum(field(BlockHeader::X), first, Source::constant(column * plan.width));
            self.set_to_sum(field(BlockHeader::Y), second, Source::ZERO);
            let extent = Source::constant(BlockHeader::extent(plan.width, plan.count));
            self.set_to_sum(field(BlockHeader::OffsetOrExtent), extent, Source::ZERO);
            Request::image_block(surface, is_write)
        } else {
            self.set_to_sum(field(BlockHeader::OffsetOrExtent), first, second);
            Request::block(surface, is_write, plan.count * plan.width)
        };
        let length = plan.start.chunk_bytes / GRF;
        let send = match is_write {
            true => self.unless_idle(send(request, 16, None, &[(whole(header, 0), length)], self.features)),
            false => send(request, 8, Some((whole(message, 0), length)), &[(whole(header, 0), 1)], self.features),
        };
        self.push(send.unmasked());
    }

    /// `second` is a constant.
    fn set_to_sum(&mut self, field: View, first: Source, second: Source) {
        let (opcode, sources) = match (first.bits(), second.bits()) {
            (Some(first), Some(second)) => (Opcode::Mov, vec![Source::constant(first.wrapping_add(second))]),
            (_, Some(0)) => (Opcode::Mov, vec![first]),
            _ => (Opcode::Add, vec![first, second]),
        };
        let sources = Vec::from_iter(sources.into_iter().map(|source| self.view(source)));
        self.emit(opcode, Span::SCALAR, field, &sources);
    }

    /// Fused units may run a block that no lane wants, and with it any unmasked write.
    fn unless_idle(&mut self, write: Instruction) -> Instruction {
        if !self.features.fused_units {
            return write;
        }
        let (flag, any) = (self.flags.borrow(), Home::scalar(File::General, 0).view(Type::U32));
        self.emit(Opcode::Mov, Span::SCALAR, View::fixed(flag.operand(Type::U32)), &[View::immediate(0, Type::U32)]);
        let first_lanes = Span { lanes: 8, ..self.span(false) };
        let mark = template(Opcode::Cmp).testing(flag, Condition::Equal);
        self.emit_like(mark, first_lanes, Home::NULL.view(Type::U32), &[any, any]);
        write.predicated(flag, Predicate { lanes: Lanes::Any16, is_inverted: false })
    }
}
