//! Generated expressions. Each has an integer type, no side effect and a defined value, whatever its operands' types:
//! arithmetic that could overflow is unsigned, divisors are guarded, and floats are only used where they are exact.

use super::cooperation::Board;
use super::kernel::{Generator, SCALARS};
use super::tree::Node;

pub const INTEGERS: [&str; 10] = ["char", "uchar", "short", "ushort", "int", "int", "uint", "uint", "long", "ulong"];

/// What an expression may read.
#[derive(Clone, Default)]
pub struct Scope {
    /// Only values that are the same throughout a work-group.
    pub uniform_only: bool,
    /// The counters of the enclosing loops, each below 8, and whether it is uniform.
    pub counters: Vec<(String, bool)>,
    /// A board that nothing writes for now.
    pub published: Option<Board>,
}

impl Scope {
    pub fn uniform(&self) -> Self {
        Self { uniform_only: true, ..self.clone() }
    }
}

impl Generator {
    pub fn scalar(&mut self) -> String {
        format!("v{}", self.rng.usize(..SCALARS))
    }

    pub fn expression(&mut self, scope: &Scope, depth: u32) -> Node {
        // Values that are uniform but computed under divergent control are a vectoriser's hardest case.
        if !scope.uniform_only && self.one_in(12) {
            return self.expression(&scope.uniform(), depth);
        }
        if self.is_plain && !self.one_in(4) {
            return self.plain_leaf(scope).or_simply("1");
        }
        if depth == 0 || self.one_in(5) {
            return self.leaf(scope, depth).or_simply("1");
        }
        let (any, unsigned) = (self.pick(&INTEGERS), self.pick(&["uint", "uint", "ulong"]));
        let template = match self.rng.u32(..16) {
            0..=4 => format!("(({unsigned})$ {} ({unsigned})$)", self.pick(&["+", "+", "-", "*"])),
            5 | 6 => format!("($ {} $)", self.pick(&["&", "|", "^", "^"])),
            7 => format!("(({any})$ >> ($ & 15))"),
            8 => format!("(({unsigned})$ << $)"),
            9 => format!("(({any})$)"),
            10 => format!("(({any})$ {} {})", self.pick(&["/", "%"]), self.pick(&[2, 3, 7, 10, 16, 1000])),
            11 if !scope.uniform_only => {
                let divisor = self.scalar();
                format!("({divisor} > 0 ? ({any})$ {} {divisor} : $)", self.pick(&["/", "%"]))
            }
            11 | 12 => {
                let function = self.pick(&["min", "max", "add_sat", "sub_sat", "hadd", "mul_hi", "abs_diff"]);
                let operand = self.pick(&["uchar", "short", "int", "uint"]);
                format!("{function}(({operand})$, ({operand})$)")
            }
            13 => {
                let float = "(int)((float)(short)$ * 0.25f + (float)(char)$)";
                self.pick(&["popcount((uint)$)", "clz((uint)$)", "(~$)", "rotate((uint)$, (uint)$)", float]).into()
            }
            _ => {
                let [yes, no] = [(); 2].map(|()| self.expression(scope, depth - 1));
                return Node::new("($ ? $ : $)", [self.condition(scope), yes, no]).or_simply("1").or_child([1, 2]);
            }
        };
        let operands: Vec<_> = template.matches('$').map(|_| self.expression(scope, depth - 1)).collect();
        let heirs = Vec::from_iter(0..operands.len());
        Node::new(template, operands).or_simply("1").or_child(heirs)
    }

    /// A condition that is seldom the same for all work-items, unless it has to be.
    pub fn condition(&mut self, scope: &Scope) -> Node {
        let comparison = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.rng.u32(..10) {
            0 if !scope.uniform_only => {
                let (coordinate, end) = self.pick(&[("id", self.items), ("x", self.width), ("lid", 8)]);
                Node::text(format!("{coordinate} {comparison} {}", self.rng.usize(..end)))
            }
            1 => {
                let template = format!("($ {} $)", self.pick(&["&&", "||"]));
                Node::new(template, [(); 2].map(|()| self.condition_on_bits(scope))).or_child([0, 1])
            }
            2 | 3 => Node::new(format!("$ {comparison} $"), [(); 2].map(|()| self.expression(scope, 1))),
            // As a search does, this changes from pass to pass of every loop.
            4 | 5 if !scope.counters.is_empty() => {
                let (outer, inner) = (self.counter(scope), self.counter(scope));
                let start = if scope.uniform_only { "few" } else { "id" };
                // A loop that ends on a volatile read may be waiting, and so pauses.
                let source = self.pick(&["in", "in", "in", "((volatile global const uint *)in)"]);
                Node::text(format!("{source}[{outer} * 9 + {inner} + {start}] % 5 == 0"))
            }
            _ => return self.condition_on_bits(scope),
        }
        .or_simply("1")
    }

    fn condition_on_bits(&mut self, scope: &Scope) -> Node {
        let test = self.pick(&["($ & 1)", "($ & 6)", "!($ & 3)", "(uint)$ % 3 == 1", "(uint)$ % 5 < 3"]);
        Node::new(test, [self.expression(scope, 1)]).or_simply("1")
    }

    fn counter(&mut self, scope: &Scope) -> String {
        let usable: Vec<_> = scope.counters.iter().filter(|(_, uniform)| *uniform || !scope.uniform_only).collect();
        if usable.is_empty() { "few".into() } else { self.pick(&usable).0.clone() }
    }

    fn plain_leaf(&mut self, scope: &Scope) -> Node {
        let counter = self.counter(scope);
        let choices = ["3", "few", "same0", &counter, "id", "lid", "in[id]", &self.scalar()];
        Node::text(self.pick(&choices[..if scope.uniform_only { 4 } else { choices.len() }]))
    }

    fn leaf(&mut self, scope: &Scope, depth: u32) -> Node {
        const CONSTANTS: [&str; 10] =
            ["0", "1", "2", "5", "(-1)", "127", "255", "0x7fffffff", "0x80000000u", "0x123456789L"];
        const UNIFORM: [&str; 8] = ["few", "high", "wide", "group", "same0", "same1", "size", "in[group + few]"];
        // Uniform at run time, though a compiler can hardly prove it.
        const SECRETLY_UNIFORM: [&str; 2] = ["(lid / size + few)", "(x - get_local_id(0))"];
        let template = match self.rng.u32(..if scope.uniform_only { 7 } else { 24 }) {
            0 | 1 => self.pick(&CONSTANTS).into(),
            2 | 3 => self.pick(&UNIFORM).into(),
            4 if self.sees_groups => self.pick(&SECRETLY_UNIFORM).into(),
            4 => format!("{}({})", self.pick(&["get_global_offset", "get_global_size"]), self.rng.u32(..3)),
            5 | 6 => self.counter(scope),
            7 => self.pick(&["id", "x", "lid", "row"]).into(),
            8 if self.sees_groups && self.rng.bool() => {
                format!("{}({})", self.pick(&["get_local_id", "get_group_id"]), self.rng.u32(..2))
            }
            8 => format!("get_global_id({})", self.rng.u32(..3)),
            9..=12 => {
                let element = self.pick(&["uint", "uint", "uint", "int", "uchar", "short", "ulong"]);
                let base = if element == "uint" { "in".into() } else { format!("((global const {element} *)in)") };
                return Node::new(base + "[$]", [self.index(scope, depth)]);
            }
            13 | 14 if let Some(board) = scope.published => {
                return self.read_board(board, scope, depth.saturating_sub(1));
            }
            13 => self.pick(&["table[$ & 7]", "cursor[0]", "cursor[few]"]).into(),
            14..=17 => return self.place(scope, depth),
            _ => self.scalar(),
        };
        self.fill(&template, scope, depth.saturating_sub(1))
    }

    /// Puts an expression in the place of each `$`.
    pub fn fill(&mut self, template: &str, scope: &Scope, depth: u32) -> Node {
        Node::new(template, template.matches('$').map(|_| self.expression(scope, depth)).collect::<Vec<_>>())
    }

    /// Something of this work-item's own that can be read and assigned.
    pub fn place(&mut self, scope: &Scope, depth: u32) -> Node {
        let template = match self.rng.u32(..8) {
            0..=2 => self.pick(&self.cells.clone()),
            3 if self.rng.bool() => self.own_field(self.record.count - 1),
            3 => self.pick(&["rows[id * 4 + ($ & 3)]", "rows[id * 4]", "rows[id * 4 + 1]"]).into(),
            4 => self.pick(&["array[$ & 7]", "array[$ & 7]", "array[2]"]).into(),
            5 | 6 => {
                let record = self.pick(&["first.", "second.", "($ & 1 ? &first : &second)->"]);
                format!("{record}{}", self.pick(&["small", "large", "list[(uint)$ % 3]", "pair.y"]))
            }
            _ => self.pick(&["quad.x", "quad.w", "octet.s1", "octet.s6"]).into(),
        };
        self.fill(&template, scope, depth.saturating_sub(1))
    }

    /// An index below 2000: strided, offset, clamped, wrapping or arbitrary.
    pub fn index(&mut self, scope: &Scope, depth: u32) -> Node {
        let (item, counter) = (self.pick(&["id", "id", "x", "lid"]), self.counter(scope));
        if self.sees_groups && self.one_in(5) {
            let template = self.pick(&[
                "get_local_id(1) * 9 + get_local_id(0)",
                "get_local_id(0) * get_local_size(1) + get_local_id(1)",
                "get_group_id(0) * 7 + get_local_id(0)",
                "get_group_id(0) + get_local_id(0) * get_num_groups(0)",
                "get_group_id(1) * get_local_size(0) + get_local_id(0) + few",
            ]);
            return Node::text(template).or_simply("0");
        }
        let (shift, last) = (self.rng.usize(1..20), self.rng.usize(..self.items + 8));
        let template = self.pick(&[
            item.into(),
            format!("{item} + {shift}"),
            format!("{item} + {counter}"),
            format!("{counter} * 64 + {item}"),
            format!("{item} * {} + {counter}", shift % 4 + 2),
            format!("{item} * few"),
            format!("300 - {item}"),
            format!("1900 - {item} * {} - {counter}", shift % 4 + 2),
            format!("x * {} + row", self.items / self.width),
            "(get_global_id(2) * 100 + get_global_id(1) * 32 + get_global_id(0)) % 1999".into(),
            "(row + 1) * width + x - 1".into(),
            format!("{item} / 2"),
            format!("{item} ^ {shift}"),
            format!("{item} | 1"),
            format!("clamp((int){item} + {counter} - {shift}, 0, {last})"),
            format!("min((uint){item} + {shift}, {last}u)"),
            format!("max((int){item} - few, 0)"),
            format!("({item} < {shift} ? {shift} - {item} : {item} - {shift})"),
            format!("({item} + {shift}) % width"),
            format!("({item} + {shift}) & 31"),
            format!("(uchar)({item} + {})", 256 - shift),
            format!("(char)({item} + {}) + 128", 128 - shift),
            format!("(short)({item} + {}) % 1000 + 1000", 32768 - shift),
            format!("min((ulong)((uint){item} + high), 1999ul)"),
            format!("(ulong)((uint){item} + high) % 1999"),
            format!("(long)(int)((uint){item} + high) + 20"),
            "$ & 1023".into(),
        ]);
        self.fill(&template, scope, depth.saturating_sub(1)).or_simply("0")
    }
}
