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
    pub scope: Scope,
    /// Whether the whole work-group gets here together.
    converged: bool,
    /// Whether the work-items that get here are to stay together, though others are elsewhere.
    steady: bool,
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

    /// It starts deep, as the call may be in loops already.
    pub fn in_function() -> Self {
        Self { jumps: vec!["return first".into()], depth: DEEPEST - 2, ..Self::default() }
    }

    /// The inside of a construct. Work-items that part there must not jump past the barriers outside it.
    pub fn inside(&self, converged: bool) -> Self {
        let jumps = if self.converged && !converged { Vec::new() } else { self.jumps.clone() };
        Self { scope: self.scope.clone(), converged, steady: false, jumps, depth: self.depth + 1 }
    }

    pub fn without_jumps(self) -> Self {
        Self { jumps: Vec::new(), ..self }
    }

    fn allowing(mut self, jumps: &[&str]) -> Self {
        self.jumps.extend(jumps.iter().map(|jump| jump.to_string()));
        self
    }

    /// What may decide where control goes from here.
    fn steering(&self) -> Scope {
        if self.converged || self.steady { self.scope.uniform() } else { self.scope.clone() }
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
        let inner = Flow { steady: self.one_in(4), ..flow.inside(stays_converged) };
        if self.is_plain && flow.converged && self.rng.bool() {
            return self.cooperation(flow);
        }
        match self.rng.u32(..35) {
            0..=3 if may_nest => self.branch(&inner),
            4..=7 if may_loop => self.counted_loop(inner, |this, inner| this.block(inner, 1..4)),
            8 if may_nest => self.switch(inner),
            9 if may_nest => self.forward_goto(inner, |this, inner| this.block(inner, 2..5)),
            10 | 21 if may_loop => self.tangle(flow.inside(false)),
            11..=13 if flow.depth > 0 && !flow.jumps.is_empty() => self.jump(flow),
            14..=17 if flow.converged => self.cooperation(flow),
            18 | 19 if may_nest && flow.scope.counters.len() + 2 <= MOST_NESTED_LOOPS => self.loop_nest(inner),
            20 if may_nest && self.rng.bool() => self.untaken_branch(&flow.inside(false)),
            22 | 23 => self.tolerated(&flow.scope),
            24 | 25 => self.float_statement(&flow.scope),
            26 | 27 if self.has_images => self.image_statement(&flow.scope),
            28 | 29 if self.functions > 0 && may_loop => self.call(&flow.scope),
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

    /// No work-item enters, so the stray accesses must not happen although their addresses are uniform.
    fn untaken_branch(&mut self, inner: &Flow) -> Node {
        let stray =
            self.pick(&["v0 ^= in[wide | 1L << 44]", "rows[wide | 1L << 44] = 1", "atomic_inc(counters - high)"]);
        Node::new(format!("if ((int)id < few - 8) {{\n${stray};\n}}\n"), [self.block(inner, 0..3)])
    }

    fn counted_loop(&mut self, inner: Flow, body: impl FnOnce(&mut Self, &Flow) -> Node) -> Node {
        let (counter, survivor) = (self.fresh_name("k"), self.scalar());
        let bound = self.expression(&inner.steering(), 1);
        let mut inner = inner.allowing(&["break", "continue"]);
        inner.scope.counters.push((counter.clone(), inner.converged || inner.steady));
        let body = body(self, &inner);
        let trips = self.pick(&["(int)($ & 3)", "(int)((uint)$ % 6)", "(int)($ & 1) + 2"]);
        // The counter outlives the loop, which work-items leave at different times.
        let after = Node::text(format!("{survivor} ^= {counter};\n")).or_simply("");
        let striding = |start: &str, end: &str, step: &str| {
            format!("for (int at = {start}; at < {end}; at += {step}, {counter}++) {{\n{survivor} ^= in[at];\n$}}")
        };
        let (template, parts) = match self.rng.u32(..7) {
            0 => (format!("do {{\n$}} while (++{counter} < {trips});"), [body, bound, after]),
            1 => (format!("while ({counter}++ < {trips}) {{\n$}}"), [bound, body, after]),
            // Each work-item counts from its own id, yet all make as many passes.
            2 => (striding("lid", &format!("(int)size * ({trips})"), "size"), [bound, body, after]),
            // Over the whole range, with a last pass that is not full.
            3 if !inner.converged => {
                let end = format!("{} * ({trips}) + few", self.items);
                (striding("id", &end, &self.items.to_string()), [bound, body, after])
            }
            _ => (format!("for (; {counter} < {trips}; {counter}++) {{\n$}}"), [bound, body, after]),
        };
        Node::new(format!("int {counter} = 0;\n{template}\n$"), parts)
    }

    /// Loops within loops, from whose innermost a jump may leave any number.
    fn loop_nest(&mut self, inner: Flow) -> Node {
        let inner = Flow { steady: self.rng.bool(), ..inner };
        self.forward_goto(inner, |this, inner| this.counted_loop(inner.clone(), Self::rest_of_nest))
    }

    fn rest_of_nest(&mut self, flow: &Flow) -> Node {
        let depth = flow.scope.counters.len();
        let goes_deeper = depth < 2 || (depth < MOST_NESTED_LOOPS && self.rng.bool());
        let before = self.block(flow, 0..2);
        let middle = if goes_deeper {
            self.forward_goto(flow.clone(), |this, inner| this.counted_loop(inner.clone(), Self::rest_of_nest))
        } else {
            self.jump(flow)
        };
        Node::sequence(vec![before, middle.or_simply(""), self.assignment(&flow.scope).or_simply("")])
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

    fn forward_goto(&mut self, inner: Flow, body: impl FnOnce(&mut Self, &Flow) -> Node) -> Node {
        let label = self.fresh_name("past");
        let jump = format!("goto {label}");
        Node::new(format!("{{\n$}}\n{label}:;\n"), [body(self, &inner.allowing(&[&jump, &jump]))])
    }

    /// Blocks that jump to one another, which makes loops with several entries.
    fn tangle(&mut self, mut inner: Flow) -> Node {
        let counter = self.fresh_name("k");
        let labels: Vec<_> = (0..self.rng.usize(2..5)).map(|_| self.fresh_name("knot")).collect();
        let mut template = format!("int {counter} = 0;\nif ($) goto {};\n", self.pick(&labels[1..]));
        let mut parts = vec![self.condition(&inner.scope)];
        inner.scope.counters.push((counter.clone(), false));
        for label in &labels {
            template += &format!("{label}: {{\n$}}\n");
            parts.push(self.block(&inner, 1..2));
            let [one, other] = [(); 2].map(|()| self.pick(&labels));
            template += &self.pick(&[
                format!("if (($) && {counter} < 4 && ++{counter}) goto {one};\n"),
                format!("if ({counter} < 4 && ++{counter}) {{\nif ($) goto {one};\ngoto {other};\n}}\n"),
            ]);
            parts.push(self.condition(&inner.scope));
        }
        Node::new(template, parts)
    }

    fn jump(&mut self, flow: &Flow) -> Node {
        let (condition, jump) = (self.condition(&flow.steering()), self.pick(&flow.jumps));
        let last_words = match jump.as_str() {
            "return" => self.fill("result[id] = $;\n", &flow.scope, 2),
            _ => self.assignment(&flow.scope),
        };
        Node::new(format!("if ($) {{\n${jump};\n}}\n"), [condition, last_words.or_simply("")])
    }
}
