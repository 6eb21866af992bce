//! Sends. Their payloads are planned before a block is expanded, so that values are computed right into them.

use super::rows::RowsPlan;
use super::view::{Home, Span, View};
use super::{Expander, template};
use crate::intel::isa::message::{Addressing, LOCAL_MEMORY, Request};
use crate::intel::isa::{Detail, File, GRF, GRF_COUNT, Instruction, Opcode, Operand, Type, Wait, arf};
use crate::intel::ssa::{self, AccessKind, Block, Operation, Source};
use cruller_core::intel::Features;
use rustc_hash::FxHashSet;

/// The thread's own header, which the allocator leaves alone.
pub const THREAD_HEADER: Operand = Operand::strided(File::General, 0, Type::U32, 1);
/// The dword of `r0` that has the barrier's id.
const BARRIER_DWORD: u32 = 2;
/// The dword of a typed message's header that has the pixel mask.
const PIXEL_MASK_DWORD: u32 = 7;

/// One of a message's two payloads.
struct Part {
    /// Where lane 0's send finds it.
    start: Home,
    /// Registers in each send.
    length: u32,
    /// What must be copied in first.
    copies: Vec<(View, Source)>,
}

pub struct Plan {
    span: Span,
    /// Lanes in each send.
    width: u32,
    has_header: bool,
    parts: Vec<Part>,
    reply: Option<Home>,
}

pub enum Planned {
    ByLane(Plan),
    Rows(RowsPlan),
}

/// A send of a request, from whole registers.
pub fn send(
    request: Request,
    lanes: u32,
    reply: Option<(Operand, u32)>,
    payloads: &[(Operand, u32)],
    features: &Features,
) -> Instruction {
    let ((destination, reply_length), second) = (reply.unwrap_or((Operand::NULL, 0)), payloads.get(1));
    let opcode = if second.is_some() && !features.software_scoreboard { Opcode::Sends } else { Opcode::Send };
    let (second, second_length) = second.copied().unwrap_or((Operand::NULL, 0));
    let detail = Detail::Message(request.adapted(features).with_lengths([payloads[0].1, second_length], reply_length));
    Instruction { detail, ..Instruction::new(opcode, lanes, destination, &[payloads[0].0, second]) }
}

pub fn whole(home: Home, lane: u32) -> Operand {
    Operand::strided(home.file, home.byte_of(lane), Type::U32, 1)
}

/// The bytes of a message that one dword for each lane takes.
fn row_bytes(width: u32) -> u32 {
    (4 * width).max(GRF)
}

impl<'a> Expander<'a> {
    /// A plan for each of the block's messages but fences and barriers, in order.
    pub(super) fn plan_messages(&mut self, block: &Block) -> Vec<Planned> {
        let mut computed = FxHashSet::default();
        let mut plans = Vec::new();
        for instruction in &block.instructions {
            match instruction.operation {
                Operation::Fence { .. } | Operation::Barrier => {}
                Operation::Rows(rows) => plans.push(Planned::Rows(self.plan_rows(instruction, rows, &computed))),
                operation if operation.is_message() => plans.push(Planned::ByLane(self.plan(instruction, &computed))),
                Operation::ClearIdle => self.settled.extend(&instruction.results),
                Operation::Shuffle => self.place_shuffle(instruction),
                _ => computed.extend(&instruction.results),
            }
        }
        plans
    }

    /// Whether a value is still free to be computed right into a payload.
    pub(super) fn can_move_in(&self, value: ssa::Value, computed: &FxHashSet<ssa::Value>) -> bool {
        computed.contains(&value) && self.homes[value.index()].is_none()
    }

    fn is_scalar_message(&self, instruction: &ssa::Instruction) -> bool {
        match (instruction.results.first(), instruction.operation) {
            (Some(&result), _) => self.is_uniform(result),
            // Fused units may run a block that no lane wants, and with it any unmasked write.
            (None, Operation::Access(access))
                if !matches!(access.kind, AccessKind::Atomic(_)) && !self.features.fused_units =>
            {
                instruction.test.is_none() && instruction.inputs().all(|input| self.is_uniform(input))
            }
            _ => false,
        }
    }

    fn plan(&mut self, instruction: &ssa::Instruction, computed: &FxHashSet<ssa::Value>) -> Plan {
        let span = self.span(self.is_scalar_message(instruction));
        let (widest, address_words, is_flat) = match instruction.operation {
            Operation::Access(access) => {
                let is_flat = access.addressing == Addressing::Flat;
                let is_narrow =
                    is_flat && (!self.features.wide_flat_messages || matches!(access.kind, AccessKind::Atomic(_)));
                (if is_narrow { 8 } else { 16 }, access.address_words(), is_flat)
            }
            Operation::Pixels { coordinates, .. } => (8, coordinates.into(), false),
            _ => (16, instruction.sources.len(), false),
        };
        let width = span.lanes.min(widest);
        let has_header = matches!(instruction.operation, Operation::Pixels { .. }) && self.features.typed_header;
        let reply = self.place_reply(&instruction.results, span, width);
        let mut plan = Plan { span, width, has_header, parts: Vec::new(), reply };
        let (first, second) = instruction.sources.split_at(if self.features.split_send {
            address_words
        } else {
            instruction.sources.len()
        });
        for (sources, is_flat) in
            [(first, is_flat), (second, false)].into_iter().filter(|(sources, _)| !sources.is_empty())
        {
            let in_place = if is_flat || has_header { None } else { self.find_in_place(sources, &plan) };
            let part = match in_place {
                Some(start) => {
                    Part { start, length: sources.len() as u32 * row_bytes(width) / GRF, copies: Vec::new() }
                }
                None => self.new_part(sources, is_flat, &plan, computed),
            };
            plan.parts.push(part);
        }
        plan
    }

    /// A register with a chunk of `bytes` for each send, as the home of the chunk's first row.
    fn new_rows(&mut self, bytes: u32, span: Span, width: u32) -> Home {
        let file = File::Virtual(self.program.new_register(bytes * span.lanes / width));
        Home { file, byte: 0, lane_bytes: if width == 1 { 0 } else { 4 }, chunk_lanes: width, chunk_bytes: bytes }
    }

    fn place_reply(&mut self, results: &[ssa::Value], span: Span, width: u32) -> Option<Home> {
        if results.len() == 1 && width > 1 {
            return Some(self.home(results[0]));
        }
        let start =
            (!results.is_empty()).then(|| self.new_rows(results.len() as u32 * row_bytes(width), span, width))?;
        for (row, result) in (0..).zip(results) {
            self.homes[result.index()] = Some(Home { byte: row * row_bytes(width), ..start }.normalized());
        }
        Some(start)
    }

    /// Where sources already lie as a payload needs them, clear of the message's other registers.
    fn find_in_place(&mut self, sources: &[Source], plan: &Plan) -> Option<Home> {
        let values: Vec<_> = sources
            .iter()
            .map(|source| source.value().filter(|&value| !self.is_uniform(value)))
            .collect::<Option<_>>()?;
        let start = if let [only] = values[..] { self.home(only) } else { self.homes[values[0].index()]? };
        let is_in_row = |(row, value): (u32, &ssa::Value)| {
            self.homes[value.index()] == Some(Home { byte: start.byte + row * row_bytes(plan.width), ..start })
        };
        let has_rows =
            if values.len() == 1 { start.chunk_lanes >= plan.width } else { start.chunk_lanes == plan.width };
        let is_apart = plan.parts.iter().map(|part| part.start).chain(plan.reply).all(|other| other.file != start.file);
        (has_rows && is_apart && (0..).zip(&values).all(is_in_row)).then_some(start)
    }

    fn new_part(&mut self, sources: &[Source], is_flat: bool, plan: &Plan, computed: &FxHashSet<ssa::Value>) -> Part {
        let (row, header) = (row_bytes(plan.width), if plan.has_header { GRF } else { 0 });
        let bytes = header + sources.len() as u32 * row;
        let start = self.new_rows(bytes, plan.span, plan.width);
        let mut copies = Vec::new();
        for (index, &source) in (0..).zip(sources) {
            let is_address_half = is_flat && index < 2;
            let home = match is_address_half {
                true => Home { byte: 4 * index, lane_bytes: 8, chunk_lanes: plan.width.max(8), ..start },
                false => Home { byte: header + index * row, ..start },
            };
            let fits = |&value: &ssa::Value| !is_address_half && self.is_uniform(value) == (plan.width == 1);
            match source.value().filter(|value| fits(value) && self.can_move_in(*value, computed)) {
                Some(value) => self.homes[value.index()] = Some(home.normalized()),
                None => copies.push((home.normalized().view(Type::U32), source)),
            }
        }
        Part { start, length: bytes / GRF, copies }
    }

    pub(super) fn message(&mut self, instruction: &'a ssa::Instruction, plan: &Plan) {
        for &(place, source) in plan.parts.iter().flat_map(|part| &part.copies) {
            let source = self.view(source);
            // Even one lane's flat address takes two registers, and neither is left unwritten.
            let is_lone_address = plan.width == 1 && place.home.is_some_and(|home| home.lane_bytes > 0);
            self.emit(Opcode::Mov, if is_lone_address { Span::unmasked(8) } else { plan.span }, place, &[source]);
        }
        let guard = instruction.test.as_ref().map(|test| self.predicate(test, false));
        let request = request(instruction, plan);
        let reply_length = instruction.results.len() as u32 * row_bytes(plan.width) / GRF;
        for piece in plan.span.pieces(plan.width) {
            if plan.has_header {
                let header = Home::scalar(plan.parts[0].start.file, plan.parts[0].start.byte_of(piece.first));
                self.emit(Opcode::Mov, Span::unmasked(8), header.view(Type::U32), &[View::immediate(0, Type::U32)]);
                let mask = header.view(Type::U32).part(Type::U32, PIXEL_MASK_DWORD as u8);
                self.emit(Opcode::Mov, Span::SCALAR, mask, &[View::immediate(0xffff, Type::U32)]);
            }
            let payloads: Vec<_> =
                plan.parts.iter().map(|part| (whole(part.start, piece.first), part.length)).collect();
            let reply = plan.reply.map(|reply| (whole(reply, piece.first), reply_length));
            let send = Instruction {
                first_lane: piece.first,
                ignores_mask: piece.ignores_mask,
                ..send(request, piece.lanes, reply, &payloads, self.features)
            };
            self.push(guard.map_or(send, |(flag, predicate)| send.predicated(flag, predicate)));
        }
    }

    /// A fence is done once its reply has been read.
    pub(super) fn fence(&mut self, local: bool, global: bool) {
        // Where local memory is part of the cache, its accesses are done in order without one.
        let local =
            local && self.features.separate_local_memory && self.accesses(|to| to == Addressing::Surface(LOCAL_MEMORY));
        let mut replies = Vec::new();
        for of_local_memory in
            [(local, true), (global, false)].into_iter().filter_map(|(is_wanted, kind)| is_wanted.then_some(kind))
        {
            let reply = Home::packed(File::Virtual(self.program.new_register(GRF)), 4);
            self.push(
                send(
                    Request::fence(of_local_memory),
                    8,
                    Some((whole(reply, 0), 1)),
                    &[(THREAD_HEADER, 1)],
                    self.features,
                )
                .unmasked(),
            );
            replies.push(reply.view(Type::U32));
        }
        replies
            .into_iter()
            .for_each(|reply| self.emit(Opcode::Mov, Span::unmasked(8), Home::NULL.view(Type::U32), &[reply]));
    }

    pub(super) fn accesses(&self, is_it: impl Fn(Addressing) -> bool) -> bool {
        self.function
            .instructions()
            .any(|instruction| matches!(instruction.operation, Operation::Access(access) if is_it(access.addressing)))
    }

    pub(super) fn barrier(&mut self) {
        let payload = Home::packed(File::Virtual(self.program.new_register(GRF)), 4);
        let sources = [
            Home::scalar(File::General, 4 * BARRIER_DWORD).view(Type::U32),
            View::immediate(self.features.barrier_id_mask, Type::U32),
        ];
        self.emit(Opcode::And, Span::unmasked(8), payload.view(Type::U32), &sources);
        self.push(send(Request::barrier(), 1, None, &[(whole(payload, 0), 1)], self.features).unmasked());
        if self.features.software_scoreboard {
            self.push(Instruction::bare(Opcode::Sync, 1, Detail::Sync(Wait::Barrier)).unmasked());
        } else {
            let notification = View::fixed(Operand::scalar(File::Architecture(arf::NOTIFICATION), 0, Type::U32));
            self.emit_like(template(Opcode::Wait), Span::SCALAR, notification, &[notification]);
        }
    }

    pub(super) fn copy_thread_header(&mut self, to: Home) {
        let [to, header] =
            [to, Home::scalar(File::General, 0)].map(|home| Home { lane_bytes: 4, ..home }.view(Type::U32));
        self.emit(Opcode::Mov, Span::unmasked(8), to, &[header]);
    }

    pub(super) fn end_thread(&mut self) {
        if self.features.fence_before_end {
            self.fence(true, true);
        }
        let last = Home { byte: (GRF_COUNT - 1) * GRF, ..Home::packed(File::General, 4) };
        self.copy_thread_header(last);
        self.push(send(Request::end_of_thread(), 8, None, &[(whole(last, 0), 1)], self.features).unmasked());
    }
}

fn request(instruction: &ssa::Instruction, plan: &Plan) -> Request {
    let replies = instruction.results.len();
    match instruction.operation {
        Operation::Access(access @ ssa::Access { kind, addressing, is_write, .. }) => match kind {
            AccessKind::Dwords => {
                let count = if is_write { instruction.sources.len() - access.address_words() } else { replies };
                Request::dwords(addressing, is_write, count as u32, plan.width)
            }
            AccessKind::Bytes(count) => Request::bytes(addressing, is_write, count.into(), plan.width),
            AccessKind::Atomic(operation) => Request::atomic(addressing, operation, replies > 0, plan.width),
        },
        Operation::Sample { sampling, surface, sampler } => Request::sampler(sampling, surface, sampler, plan.width),
        Operation::Pixels { surface, is_write, .. } => Request::pixels(surface, is_write, plan.has_header),
        operation => unreachable!("{operation:?} has no payload to plan"),
    }
}
