//! Gen instructions: their in-memory form, their bits, their text and the rules that they must obey.

mod compact;
mod compaction_tables;
mod decode;
mod encode;
mod fields;
pub mod message;
mod operand;
#[cfg(test)]
mod tests;
mod text;
mod validate;

pub use encode::{Encoded, encode};
pub use operand::{File, Operand, Place, Region, Type, arf};
pub use text::{Syntax, disassemble};
pub use validate::validate;

use cruller_core::intel::Generation;
use std::ops::Range;

/// Bytes in a general register.
pub const GRF: u32 = cruller_core::intel::payload::REGISTER_SIZE;
/// General registers of a thread.
pub const GRF_COUNT: u32 = 128;
/// Bytes in an instruction that is not compacted.
pub const INSTRUCTION_SIZE: u32 = 16;

/// Declares an enumeration of hardware codes, each with its name in assembly text.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $code:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant = $code,)* }

        impl From<$name> for u32 {
            fn from(known: $name) -> u32 {
                known as u32
            }
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

coded! {
    /// An operation, by its code before Gen12.
    Opcode {
        Illegal = 0 "illegal", Mov = 1 "mov", Sel = 2 "sel", Movi = 3 "movi", Not = 4 "not", And = 5 "and",
        Or = 6 "or", Xor = 7 "xor", Shr = 8 "shr", Shl = 9 "shl", Asr = 12 "asr", Ror = 14 "ror", Rol = 15 "rol",
        Cmp = 16 "cmp", Cmpn = 17 "cmpn", Csel = 18 "csel", F32To16 = 19 "f32to16", F16To32 = 20 "f16to32",
        Bfrev = 23 "bfrev", Bfe = 24 "bfe", Bfi1 = 25 "bfi1",
        Bfi2 = 26 "bfi2", Jmpi = 32 "jmpi", If = 34 "if", Else = 36 "else", Endif = 37 "endif", While = 39 "while",
        Break = 40 "break", Cont = 41 "cont", Halt = 42 "halt", Goto = 46 "goto", Join = 47 "join",
        Wait = 48 "wait", Send = 49 "send", Sends = 51 "sends", Math = 56 "math", Add = 64 "add", Mul = 65 "mul",
        Avg = 66 "avg", Frc = 67 "frc", Rndu = 68 "rndu", Rndd = 69 "rndd", Rnde = 70 "rnde", Rndz = 71 "rndz",
        Mac = 72 "mac", Mach = 73 "mach", Lzd = 74 "lzd", Fbh = 75 "fbh", Fbl = 76 "fbl", Cbit = 77 "cbit",
        Addc = 78 "addc", Subb = 79 "subb", Dp4a = 88 "dp4a", Mad = 91 "mad", Lrp = 92 "lrp", Madm = 93 "madm",
        Nop = 126 "nop", Sync = 128 "sync",
    }
}

impl Opcode {
    /// The bits that stand for this operation on a generation, if it exists there.
    fn code(self, generation: Generation) -> Option<u32> {
        /// Gen12 moved the moves, logic operations and comparisons up by this much.
        const MOVED: u32 = 96;
        let is_gen12 = generation >= Generation::Gen12;
        match self {
            Self::Sync => is_gen12.then_some(1),
            Self::Dp4a if !is_gen12 => None,
            Self::Rol | Self::Ror if generation < Generation::Gen11 => None,
            Self::Sends if generation <= Generation::Gen8 => None,
            Self::Csel | Self::Goto | Self::Join | Self::Madm if generation < Generation::Gen8 => None,
            Self::F32To16 | Self::F16To32 if generation >= Generation::Gen8 => None,
            Self::Sends | Self::Wait if is_gen12 => None,
            Self::Nop if is_gen12 => Some(MOVED),
            _ if is_gen12 && (Self::Mov as u32..=Self::Bfi2 as u32).contains(&(self as u32)) => {
                Some(self as u32 + MOVED)
            }
            _ => Some(self as u32),
        }
    }

    pub fn is_ternary(self) -> bool {
        matches!(self, Self::Csel | Self::Bfe | Self::Bfi2 | Self::Dp4a | Self::Mad | Self::Lrp | Self::Madm)
    }

    pub fn is_send(self) -> bool {
        matches!(self, Self::Send | Self::Sends)
    }

    pub fn is_logic(self) -> bool {
        matches!(self, Self::Not | Self::And | Self::Or | Self::Xor)
    }

    /// How many jump distances the operation has.
    pub fn jump_count(self, generation: Generation) -> usize {
        match self {
            Self::Else if generation < Generation::Gen8 => 1,
            Self::Jmpi | Self::Endif | Self::While | Self::Join => 1,
            Self::If | Self::Else | Self::Break | Self::Cont | Self::Halt | Self::Goto => 2,
            _ => 0,
        }
    }
}

coded! {
    /// What a conditional modifier tests.
    Condition {
        Equal = 1 "eq", NotEqual = 2 "ne", Greater = 3 "gt", GreaterOrEqual = 4 "ge", Less = 5 "lt",
        LessOrEqual = 6 "le", Overflow = 8 "ov", Unordered = 9 "un",
    }
}

impl Condition {
    /// The test that gives the same answer with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            symmetric => symmetric,
        }
    }

    /// The test that gives the other answer, unless an operand is a NaN.
    pub fn opposite(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Overflow | Self::Unordered => unreachable!("{self:?} has no opposite"),
        }
    }
}

coded! {
    /// What `math` computes.
    Math {
        Reciprocal = 1 "inv", Log2 = 2 "log", Exp2 = 3 "exp", Sqrt = 4 "sqt", Rsqrt = 5 "rsqt", Sin = 6 "sin",
        Cos = 7 "cos", Divide = 9 "fdiv", Power = 10 "pow", QuotientAndRemainder = 11 "idiv", Quotient = 12 "iqot",
        Remainder = 13 "irem", DivideMacro = 14 "invm", SqrtMacro = 15 "rsqtm",
    }
}

impl Math {
    pub fn is_binary(self) -> bool {
        (Self::Divide as u32..=Self::DivideMacro as u32).contains(&(self as u32))
    }
}

coded! {
    /// What `sync` waits for, beyond its dependency annotation.
    Wait { Nothing = 0 "nop", AllReads = 2 "allrd", AllWrites = 3 "allwr", Barrier = 14 "bar", Host = 15 "host", }
}

coded! {
    /// How the bits of a flag register become a lane's predicate.
    Lanes {
        Own = 1 "", AnyVertical = 2 ".anyv", AllVertical = 3 ".allv", Any2 = 4 ".any2h", All2 = 5 ".all2h",
        Any4 = 6 ".any4h", All4 = 7 ".all4h", Any8 = 8 ".any8h", All8 = 9 ".all8h", Any16 = 10 ".any16h",
        All16 = 11 ".all16h", Any32 = 12 ".any32h", All32 = 13 ".all32h",
    }
}

coded! {
    /// The shared function that takes a message.
    Unit {
        Null = 0 "null", Sampler = 2 "smpl", Gateway = 3 "gtwy", DataPort2 = 4 "dc2", RenderCache = 5 "rc",
        ReturnBuffer = 6 "urb", Spawner = 7 "ts", MotionEstimation = 8 "vme", ConstantCache = 9 "dcro",
        DataPort0 = 10 "dc0", Interpolator = 11 "pixi", DataPort1 = 12 "dc1", Refinement = 13 "cre",
    }
}

/// Half of a flag register: `f0.0`, `f0.1`, `f1.0` or `f1.1`. Lanes 16 to 31 use the half after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flag(pub u8);

impl Flag {
    /// The flag as an ordinary operand.
    pub fn operand(self, ty: Type) -> Operand {
        Operand::scalar(File::Architecture(arf::FLAG + self.0 / 2), u32::from(self.0 % 2) * 2, ty)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub lanes: Lanes,
    pub is_inverted: bool,
}

impl Predicate {
    /// Holds in each lane whose own flag bit equals `value`.
    pub fn when(value: bool) -> Self {
        Self { lanes: Lanes::Own, is_inverted: !value }
    }

    pub fn inverted(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }
}

/// What a send asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub unit: Unit,
    /// The descriptor; `None` if it is in `a0.0`.
    pub descriptor: Option<u32>,
    /// Registers in the second payload.
    pub second_length: u32,
    pub ends_thread: bool,
}

impl Message {
    pub fn first_length(&self) -> u32 {
        message::PAYLOAD_LENGTH.get(self.descriptor.unwrap_or(0).into())
    }

    pub fn reply_length(&self) -> u32 {
        message::REPLY_LENGTH.get(self.descriptor.unwrap_or(0).into())
    }
}

/// What only some operations have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    None,
    Math(Math),
    Sync(Wait),
    Message(Message),
    /// `distances` are in bytes from this instruction: where the thread goes if no lane is left on, then where the
    /// lanes that jump go on.
    Branch {
        distances: [i32; 2],
        is_backward: bool,
    },
}

/// What a Gen12 instruction does with one of the 16 tokens that track out-of-order instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Take(u8),
    AwaitResult(u8),
    AwaitSources(u8),
}

/// A Gen12 instruction's dependency annotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependency {
    /// How far back the nearest in-order instruction is that must be finished; 0 for none.
    pub distance: u8,
    pub token: Option<Token>,
}

/// One instruction. Before register allocation its operands may be virtual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The execution size.
    pub lanes: u32,
    /// The lane whose mask and flag bits the first channel uses.
    pub first_lane: u32,
    /// `NoMask`: runs whichever lanes are on.
    pub ignores_mask: bool,
    pub predicate: Option<Predicate>,
    pub condition: Option<Condition>,
    /// The flag that the predicate reads and the condition writes.
    pub flag: Flag,
    pub saturates: bool,
    pub writes_accumulator: bool,
    /// Before Gen12: lets the instruction finish before the thread goes on.
    pub switches_thread: bool,
    pub dependency: Dependency,
    pub destination: Operand,
    pub sources: [Operand; 3],
    pub detail: Detail,
    /// The source location under `-g`, as an index into the program's list.
    pub location: u32,
}

impl Instruction {
    pub fn new(opcode: Opcode, lanes: u32, destination: Operand, sources: &[Operand]) -> Self {
        Self {
            opcode,
            lanes,
            first_lane: 0,
            ignores_mask: false,
            predicate: None,
            condition: None,
            flag: Flag(0),
            saturates: false,
            writes_accumulator: false,
            switches_thread: false,
            dependency: Dependency::default(),
            destination,
            sources: std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Operand::NULL)),
            detail: Detail::None,
            location: 0,
        }
    }

    /// An instruction with no operands.
    pub fn bare(opcode: Opcode, lanes: u32, detail: Detail) -> Self {
        Self { detail, ..Self::new(opcode, lanes, Operand::NULL, &[]) }
    }

    pub fn unmasked(self) -> Self {
        Self { ignores_mask: true, ..self }
    }

    pub fn predicated(self, flag: Flag, predicate: Predicate) -> Self {
        Self { flag, predicate: Some(predicate), ..self }
    }

    pub fn testing(self, flag: Flag, condition: Condition) -> Self {
        Self { flag, condition: Some(condition), ..self }
    }

    pub fn ends_thread(&self) -> bool {
        self.message().is_some_and(|message| message.ends_thread)
    }

    pub fn message(&self) -> Option<Message> {
        if let Detail::Message(message) = self.detail { Some(message) } else { None }
    }

    /// Whether this belongs to the exact division and square root sequences, whose operands have extra bits.
    pub fn is_macro(&self) -> bool {
        self.opcode == Opcode::Madm || matches!(self.detail, Detail::Math(Math::DivideMacro | Math::SqrtMacro))
    }

    /// Whether, on Gen12, later instructions may finish before this one.
    pub fn is_out_of_order(&self) -> bool {
        self.opcode.is_send() || self.opcode == Opcode::Math
    }

    pub fn writes_flag(&self) -> bool {
        self.condition.is_some() && !matches!(self.opcode, Opcode::Sel | Opcode::Csel)
            || self.opcode == Opcode::Math && self.is_macro()
    }

    pub fn source_count(&self) -> usize {
        use Opcode::*;
        match (self.opcode, self.detail) {
            (_, Detail::Math(function)) => 1 + usize::from(function.is_binary()),
            (_, Detail::Branch { .. }) | (Illegal | Nop | Sync, _) => 0,
            (F32To16 | F16To32, _) => 1,
            (Mov | Movi | Not | Bfrev | Wait | Frc | Rndu | Rndd | Rnde | Rndz | Lzd | Fbh | Fbl | Cbit, _) => 1,
            (opcode, _) => 2 + usize::from(opcode.is_ternary()),
        }
    }

    pub fn used_sources(&self) -> &[Operand] {
        &self.sources[..self.source_count()]
    }

    /// The register file and the bytes, first to last, that the destination covers.
    pub fn written(&self) -> Option<(File, Range<u32>)> {
        let length = self.message().map_or_else(|| self.destination.span(self.lanes), |m| m.reply_length() * GRF);
        self.destination.extent(length)
    }

    /// The same for one source.
    pub fn read(&self, index: usize) -> Option<(File, Range<u32>)> {
        let length = match self.message() {
            Some(message) => GRF * if index == 0 { message.first_length() } else { message.second_length },
            None => self.sources[index].span(self.lanes),
        };
        self.sources[index].extent(length)
    }

    pub fn reads(&self) -> impl Iterator<Item = (File, Range<u32>)> {
        (0..self.source_count()).filter_map(|index| self.read(index))
    }
}

/// The numbers of the registers that hold these bytes.
pub fn registers_of(bytes: &Range<u32>) -> Range<u32> {
    bytes.start / GRF..bytes.end.div_ceil(GRF)
}
