//! Opcodes and their numbers on each generation.

use crate::report::{Outcome, fail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Opcode {
    Mov, Sel, Csel, Not, And, Or, Xor, Shr, Shl, Asr, Ror, Rol, Cmp, Cmpn,
    Bfrev, Bfe, Bfi1, Bfi2, Lzd, Fbh, Fbl, Cbit,
    Add, Mul, Avg, Addc, Subb, Mac, Mach, Mad, Madm, Dp4a,
    Frc, Rndu, Rndd, Rnde, Rndz, Dp4, Dph, Dp3, Dp2, Line, Lrp,
    Math(Math),
    Jmpi, Brd, Brc, If, Else, Endif, While, Break, Cont, Halt, Goto, Join, Call, Calla, Ret,
    Send, Wait, Sync, Nop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Math {
    Inv, Log, Exp, Sqrt, Rsqt, Sin, Cos, Fdiv, Pow, Idiv, Iqot, Irem, Invm, Rsqtm,
}

/// A conditional modifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Condition {
    Eq, Ne, Gt, Ge, Lt, Le, Overflow, Unordered,
}

pub const MATH: u32 = 56;
/// Gen7 has no half type, and converts to and from words with these two.
pub const FLOAT_TO_HALF: u32 = 19;
pub const HALF_TO_FLOAT: u32 = 20;
/// `sends` and `sendsc`, which have two payloads and an encoding of their own.
pub const SPLIT_SENDS: [u32; 2] = [51, 52];
/// Gen12 moved the move and logic group up by this much.
const GEN12_LOGIC_GROUP: u32 = 96;

impl Opcode {
    /// Decodes any opcode but [`MATH`].
    pub fn decode(number: u32, generation: u8) -> Outcome<Self> {
        use Opcode::*;
        let logic_group = if generation >= 12 { number.wrapping_sub(GEN12_LOGIC_GROUP) } else { number };
        Ok(match (logic_group, number, generation) {
            (0, _, 12..) | (_, 126, ..12) => Nop,
            // `movi` is a `mov` that promises its indirect source stays inside one register.
            (1 | 3, ..) | (FLOAT_TO_HALF | HALF_TO_FLOAT, _, 7) => Mov,
            (2, ..) => Sel,
            (4, ..) => Not,
            (5, ..) => And,
            (6, ..) => Or,
            (7, ..) => Xor,
            (8, ..) => Shr,
            (9, ..) => Shl,
            (12, ..) => Asr,
            (14, _, 11..) => Ror,
            (15, _, 11..) => Rol,
            (16, ..) => Cmp,
            (17, ..) => Cmpn,
            (18, _, 8..) => Csel,
            (23, ..) => Bfrev,
            (24, ..) => Bfe,
            (25, ..) => Bfi1,
            (26, ..) => Bfi2,
            (_, 1, 12..) => Sync,
            (_, 32, _) => Jmpi,
            (_, 33, _) => Brd,
            (_, 34, _) => If,
            (_, 35, _) => Brc,
            (_, 36, _) => Else,
            (_, 37, _) => Endif,
            (_, 39, _) => While,
            (_, 40, _) => Break,
            (_, 41, _) => Cont,
            (_, 42, _) => Halt,
            (_, 43, _) => Calla,
            (_, 44, _) => Call,
            (_, 45, _) => Ret,
            (_, 46, 8..) => Goto,
            (_, 47, 8..) => Join,
            (_, 48, ..12) => Wait,
            (_, 49 | 50, _) | (_, 51 | 52, 9..12) => Send,
            (_, 64, _) => Add,
            (_, 65, _) => Mul,
            (_, 66, _) => Avg,
            (_, 67, _) => Frc,
            (_, 68, _) => Rndu,
            (_, 69, _) => Rndd,
            (_, 70, _) => Rnde,
            (_, 71, _) => Rndz,
            (_, 72, _) => Mac,
            (_, 73, _) => Mach,
            (_, 74, _) => Lzd,
            (_, 75, _) => Fbh,
            (_, 76, _) => Fbl,
            (_, 77, _) => Cbit,
            (_, 78, _) => Addc,
            (_, 79, _) => Subb,
            (_, 84, ..11) => Dp4,
            (_, 85, ..11) => Dph,
            (_, 86, ..11) => Dp3,
            (_, 87, ..11) => Dp2,
            (_, 88, 12..) => Dp4a,
            (_, 89, ..11) => Line,
            (_, 91, _) => Mad,
            (_, 92, ..11) => Lrp,
            (_, 93, 8..) => Madm,
            _ => fail!(Unknown, "opcode {number:#04x} does not exist on Gen{generation} or is not simulated"),
        })
    }

    /// The number of sources of an arithmetic or logic instruction.
    pub fn source_count(self) -> usize {
        use Opcode::*;
        match self {
            Csel | Bfe | Bfi2 | Mad | Madm | Lrp | Dp4a => 3,
            Mov | Not | Bfrev | Lzd | Fbh | Fbl | Cbit | Frc | Rndu | Rndd | Rnde | Rndz => 1,
            Math(function) if function.is_unary() => 1,
            _ => 2,
        }
    }

    pub fn is_branch(self) -> bool {
        use Opcode::*;
        matches!(self, Jmpi | Brd | Brc | If | Else | Endif | While | Break | Cont | Halt | Goto | Join)
            || matches!(self, Call | Calla | Ret)
    }

    /// On these, from Gen8 on, the negate modifier means "not".
    pub fn is_logic(self) -> bool {
        matches!(self, Opcode::Not | Opcode::And | Opcode::Or | Opcode::Xor)
    }

    /// The steps of the IEEE division and square root, whose operands name an extra accumulator and no region.
    pub fn is_macro(self) -> bool {
        matches!(self, Opcode::Madm | Opcode::Math(Math::Invm | Math::Rsqtm))
    }
}

impl Math {
    pub fn decode(number: u32, generation: u8) -> Outcome<Self> {
        use Math::*;
        Ok(match (number, generation) {
            (1, _) => Inv,
            (2, _) => Log,
            (3, _) => Exp,
            (4, _) => Sqrt,
            (5, _) => Rsqt,
            (6, _) => Sin,
            (7, _) => Cos,
            (9, ..12) => Fdiv,
            (10, ..12) => Pow,
            (11, _) => Idiv,
            (12, _) => Iqot,
            (13, _) => Irem,
            (14, 8..) => Invm,
            (15, 8..) => Rsqtm,
            _ => fail!(Unknown, "math function {number} does not exist on Gen{generation}"),
        })
    }

    fn is_unary(self) -> bool {
        !matches!(self, Math::Fdiv | Math::Pow | Math::Invm) && !self.is_integer()
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Math::Idiv | Math::Iqot | Math::Irem)
    }
}

impl Condition {
    pub fn decode(number: u32) -> Outcome<Option<Self>> {
        use Condition::*;
        Ok(match number {
            0 => None,
            1..=6 => Some([Eq, Ne, Gt, Ge, Lt, Le][number as usize - 1]),
            8 => Some(Overflow),
            9 => Some(Unordered),
            _ => fail!(Unknown, "conditional modifier {number} does not exist"),
        })
    }
}
