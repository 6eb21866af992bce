//! Generated statements. Every loop ends, and a barrier is reached by the whole work-group or by none of it.

use std::ops::Range;

use super::expression::Scope;
use super::kernel::Generator;
use super::tree::Node;

const DEEPEST: u32 = 4;
/// Keeps the run time low enough for an interpreter.
const MOST_NESTED_LOOPS: usize = 3;

/// Where a statement stands.
#[derive(Clone, Default)]
pub struct Flow {
    scope: Scope,
    /// Whether the whole work-group gets here together.
    converged: bool,
    /// The jumps that are allowed from here.
    jumps: Vec<String>,
    depth: u32,
}

impl Flow {
    pub fn converged() -> Self {
        Self { converged: true, ..Self::after_last_barrier() }
    }

    pub fn after_last_barrier() -> Self {
        Self { jumps: vec!["return".into()], ..Self::default() }
    }

    /// The inside of a construct. Work-items that part there must not jump past the barriers outside it.
    fn inside(&self, converged: bool) -> Self {
        let jumps = if self.converged && !converged { Vec::new() } else { self.jumps.clone() };
        Self { scope: self.scope.clone(), converged, jumps, depth: self.depth + 1 }
    }

    fn allowing(mut self, jumps: &[&str]) -> Self {
        self.jumps.extend(jumps.iter().map(|jump| jump.to_string()));
        self
    }

    /// What may decide where control goes from here.
    fn steering(&self) -> Scope {
        if self.converged { self.scope.uniform() } else { self.scope.clone() }
    }
}

impl Generator {
    pub fn block(&mut self, flow: &Flow, length: Range<u32>) -> Node {
        let length = self.rng.u32(length);
        Node::sequence((0..length).map(|_| self.statement(flow).or_simply("")).collect())
    }

    fn statement(&mut self, flow: &Flow) -> Node {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && flow.depth < DEEPEST;
        let may_loop = may_nest && flow.scope.counters.len() < MOST_NESTED_LOOPS;
        let stays_converged = flow.converged && self.rng.bool();
        let inner = flow.inside(stays_converged);
        match self.rng.u32(..24) {
            0..=3 if may_nest => self.branch(&inner),
            4..=7 if may_loop => self.counted_loop(inner),
            8 if may_nest => self.switch(inner),
            9 if may_nest => self.forward_goto(flow.inside(false)),
            10 if may_loop => self.irreducible_loop(flow.inside(false)),
            11..=13 if flow.depth > 0 && !flow.jumps.is_empty() => self.jump(flow),
            14..=17 if flow.converged => self.cooperation(flow),
            _ => self.assignment(&flow.scope),
        }
    }

    fn branch(&mut self, inner: &Flow) -> Node {
        let (condition, taken) = (self.condition(&inner.steering()), self.block(inner, 1..4));
        if self.rng.bool() {
            return Node::new("if ($) {\n$}\n", [condition, taken]).or_child([1]);
        }
        Node::new("if ($) {\n$} else {\n$}\n", [condition, taken, self.block(inner, 1..3)]).or_child([1, 2])
    }

    fn counted_loop(&mut self, inner: Flow) -> Node {
        let (counter, survivor) = (self.fresh_name("k"), self.scalar());
        let bound = self.expression(&inner.steering(), 1);
        let mut inner = inner.allowing(&["break", "continue"]);
        inner.scope.counters.push((counter.clone(), inner.converged));
        let body = self.block(&inner, 1..4);
        let trips = self.pick(&["(int)($ & 3)", "(int)((uint)$ % 6)", "(int)($ & 1) + 2"]);
        // The counter outlives the loop, which work-items leave at different times.
        let after = Node::text(format!("{survivor} ^= {counter};\n")).or_simply("");
        let (template, parts) = match self.rng.u32(..4) {
            0 => (format!("do {{\n$}} while (++{counter} < {trips});"), [body, bound, after]),
            1 => (format!("while ({counter}++ < {trips}) {{\n$}}"), [bound, body, after]),
            _ => (format!("for (; {counter} < {trips}; {counter}++) {{\n$}}"), [bound, body, after]),
        };
        Node::new(format!("int {counter} = 0;\n{template}\n$"), parts)
    }

    fn switch(&mut self, inner: Flow) -> Node {
        let mut parts = vec![self.expression(&inner.steering(), 1)];
        let inner = inner.allowing(&["break"]);
        let mut template = String::from("switch ((uint)$ % 7) {\n");
        let mut labels = ["case 0", "case 1", "case 2: case 5", "case 3", "default"];
        self.rng.shuffle(&mut labels);
        for label in &labels[..self.rng.usize(2..5)] {
            template += &format!("{label}: {{\n$}}{}\n", self.pick(&[" break;", " break;", ""]));
            parts.push(self.block(&inner, 1..3));
        }
        Node::new(template + "}\n", parts)
    }

    fn forward_goto(&mut self, inner: Flow) -> Node {
        let label = self.fresh_name("past");
        let jump = format!("goto {label}");
        Node::new(format!("{{\n$}}\n{label}:;\n"), [self.block(&inner.allowing(&[&jump, &jump]), 2..5)])
    }

    /// A loop with two entries.
    fn irreducible_loop(&mut self, mut inner: Flow) -> Node {
        let [counter, top, middle] = ["k", "top", "middle"].map(|stem| self.fresh_name(stem));
        let (entry, bound) = (self.condition(&inner.scope), self.expression(&inner.scope, 1));
        inner.scope.counters.push((counter.clone(), false));
        let template = format!(
            "int {counter} = 0;\nif ($) goto {middle};\n{top}: {{\n$}}\n{middle}: {{\n$}}\n\
             if (++{counter} < (int)($ & 3)) goto {top};\n"
        );
        Node::new(template, [entry, self.block(&inner, 1..3), self.block(&inner, 1..3), bound])
    }

    fn jump(&mut self, flow: &Flow) -> Node {
        let (condition, jump) = (self.condition(&flow.steering()), self.pick(&flow.jumps));
        let last_words = match jump.as_str() {
            "return" => self.fill("result[id] = $;\n", &flow.scope, 2),
            _ => self.assignment(&flow.scope),
        };
        Node::new(format!("if ($) {{\n${jump};\n}}\n"), [condition, last_words.or_simply("")])
    }

    /// What only a whole work-group may do.
    fn cooperation(&mut self, flow: &Flow) -> Node {
        const LOCAL: &str = "barrier(CLK_LOCAL_MEM_FENCE);\n";
        const GLOBAL: &str = "barrier(CLK_GLOBAL_MEM_FENCE);\n";
        let (scope, target) = (&flow.scope, self.scalar());
        match self.rng.u32(..8) {
            0 => Node::text(LOCAL),
            1 | 2 => {
                let template = format!("same{} = $;\n", self.rng.u32(..2));
                self.fill(&template, &scope.uniform(), 2)
            }
            3 => self.fill(&format!("{target} = pass_on(ring, lid, size, $);\n"), scope, 2),
            4 => {
                let update = self.pick(&["atomic_add", "atomic_max", "atomic_xor"]);
                let template = format!(
                    "if (lid == 0) tally = 0;\n{LOCAL}if ($ & 3) {update}(&tally, (uint)$);\n{LOCAL}{target} ^= tally;\n{LOCAL}"
                );
                self.fill(&template, scope, 1)
            }
            _ if scope.published.is_some() => Node::text(GLOBAL),
            _ => {
                let (array, barrier) =
                    self.pick(&[("shared", LOCAL), ("shared", LOCAL), ("(scratch + group * size)", GLOBAL)]);
                // No jump may pass the closing barrier, or the next exchange would race with this one.
                let mut inner = Flow { jumps: Vec::new(), ..flow.inside(true) };
                inner.scope.published = Some(array);
                let parts = [self.expression(scope, 2), self.block(&inner, 0..3), self.expression(scope, 1)];
                Node::new(
                    format!("{array}[lid] = $;\n{barrier}${target} ^= {array}[(lid + (uint)$) % size];\n{barrier}"),
                    parts,
                )
            }
        }
    }

    fn assignment(&mut self, scope: &Scope) -> Node {
        let (target, operator) = (self.scalar(), self.pick(&["=", "^="]));
        let template = match self.rng.u32(..20) {
            0..=4 => return Node::new(format!("$ {operator} $;\n"), [self.place(scope, 1), self.expression(scope, 2)]),
            5 => {
                return Node::new(
                    self.pick(&["cursor = in + ($);\n", "quad += vload4(0, in + ($));\n"]),
                    [self.index(scope, 1)],
                );
            }
            6 | 7 => self
                .pick(&[
                    "quad = quad.wzxy * (uint4)((uint)$, 3, (uint)$, 1);\n",
                    "quad = select(quad, quad.yzwx + (uint)$, quad > (uint4)((uint)$));\n",
                    "quad.odd ^= first.pair + convert_uint2(octet.s27);\n",
                    "octet = add_sat(octet.s12345670, (uchar8)((uchar)$));\n",
                    "octet.hi = convert_uchar4(quad >> (uint4)((uint)$));\n",
                    "vstore4(quad, id, rows);\n",
                    "first = second;\n",
                    "second = first;\n",
                ])
                .into(),
            8 => self
                .pick(&["atomic_add(&counters[$ & 3], (uint)$);\n", "atomic_max(&counters[4 + ($ & 3)], (uint)$);\n"])
                .into(),
            9 => format!("{target} = walk($, &visited);\n"),
            10..=12 => format!("{target} = (ulong){target} * 3 + $;\n"),
            _ => format!("{target} {operator} $;\n"),
        };
        self.fill(&template, scope, 2)
    }
}
