//! What only a whole work-group may do. Each statement ends with a barrier, so the next cannot race with it.

use super::expression::Scope;
use super::kernel::Generator;
use super::statement::Flow;
use super::tree::Node;

const LOCAL: &str = "barrier(CLK_LOCAL_MEM_FENCE);\n";
const GLOBAL: &str = "barrier(CLK_GLOBAL_MEM_FENCE);\n";

/// An array with one `uint` for each work-item of the group.
#[derive(Clone, Copy)]
pub struct Board {
    pub name: &'static str,
    pub space: &'static str,
    barrier: &'static str,
}

const BOARDS: [Board; 3] = [
    Board { name: "shared", space: "local", barrier: LOCAL },
    Board { name: "spare", space: "local", barrier: LOCAL },
    Board { name: "(scratch + group * size)", space: "global", barrier: GLOBAL },
];

impl Generator {
    pub fn cooperation(&mut self, flow: &Flow) -> Node {
        if self.has_sub_groups && self.rng.bool() {
            return self.quartet_statement(&flow.scope);
        }
        let (scope, target) = (&flow.scope, self.scalar());
        let template = match self.rng.u32(..14) {
            0 => LOCAL.into(),
            1 | 2 => {
                let template = format!("same{} = $;\n", self.rng.u32(..2));
                return self.fill(&template, &scope.uniform(), 2);
            }
            3 => format!("{target} = pass_on(ring, lid, size, $);\n"),
            4 => {
                let update = self.pick(&["atomic_add", "atomic_sub", "atomic_max", "atomic_or", "atomic_xor"]);
                format!(
                    "if (lid == 0) tally = 0;\n{LOCAL}if ($ & 3) {update}(&tally, (uint)$);\n{LOCAL}\
                     {target} ^= tally;\n{LOCAL}"
                )
            }
            // Some work-items append to a list, whose order is then of no account.
            5 => format!(
                "if (lid == 0) tally = 0;\n{LOCAL}if ($ & 3) ring[atomic_inc(&tally)] = $;\n{LOCAL}\
                 for (uint at = 0; at < tally; at++) {target} ^= ring[at];\n{LOCAL}"
            ),
            // Between two barriers one work-item alone reads and writes a variable.
            6 | 7 => {
                let [writer, owner] = [(); 2].map(|()| self.rng.usize(..self.group_size));
                let (name, after) = (self.fresh_name("own"), self.pick(&["", "", "visited += tally;\n"]));
                format!(
                    "if (lid == {writer}) tally = $;\n{LOCAL}uint {name} = lid == {owner} ? tally : (uint)$;\n\
                     if (lid == {owner}) tally = $;\n{LOCAL}{after}visited = visited * 3 + {name};\n{LOCAL}"
                )
            }
            _ if scope.published.is_some() => GLOBAL.into(),
            _ => return self.exchange(flow),
        };
        self.fill(&template, scope, 1)
    }

    /// A sub-group function after, or inside, a branch or a loop that parts the lanes. Where only some lanes take part,
    /// all of the reference's do, and the others give nothing.
    pub fn quartet_statement(&mut self, scope: &Scope) -> Node {
        let (target, other) = (self.scalar(), self.rng.u32(1..4));
        let exchange =
            self.pick(&[format!("FROM_NEIGHBOUR(mine, {other})"), "SUM(mine)".into(), "VOTES(mine & 1)".into()]);
        let among_some = self.pick(&["VOTES(EITHER(1, is_in))", "SUM(EITHER(mine, is_in ? mine : 0))"]);
        let take_part =
            format!("if (EITHER(is_in, 1)) {{\nuint got = {among_some};\nif (is_in) mine = mine * 3 + got;\n}}\n");
        let source = self.pick(&["in", "((volatile global const uint *)in)"]);
        let body = self.pick(&[
            format!("while (turns-- && {source}[mine & 63] % 7) mine = mine * 3 + 1;\nmine += {exchange};\n"),
            format!("if (turns & 1) mine ^= in[mine & 63];\nmine += {exchange};\n"),
            format!("bool is_in = turns & 1;\n{take_part}mine += {exchange};\n"),
            format!(
                "for (uint turn = 0; turn < EITHER(turns, 3); turn++) {{\nbool is_in = turn < turns;\n{take_part}}}\n"
            ),
        ]);
        self.fill(
            &format!("{{\nuint mine = (uint)$ + (uint)id, turns = in[id] >> 1 & 3;\n{body}{target} ^= mine;\n}}\n"),
            scope,
            1,
        )
    }

    /// Rounds of writing to a board and of reading it, often as another type.
    fn exchange(&mut self, flow: &Flow) -> Node {
        let board = self.pick(&BOARDS);
        let mut rounds = vec![self.write_own(board, &flow.scope), self.reading(board, flow)];
        for _ in 0..self.rng.u32(..3) {
            let own_cell = Node::text(format!("visited = visited * 3 + {}[lid];\n", board.name)).or_simply("");
            let round = vec![self.overwrite(board, &flow.scope), own_cell, self.reading(board, flow)];
            rounds.push(Node::sequence(round).or_simply(""));
        }
        Node::sequence(rounds)
    }

    /// Sets every byte of the board.
    fn write_own(&mut self, Board { name, space, barrier }: Board, scope: &Scope) -> Node {
        let store = match self.rng.u32(..8) {
            0 | 1 => format!("(({space} float *){name})[lid] = (short)$"),
            2 => format!("(({space} short *){name})[lid] = $;\n(({space} short *){name})[size + lid] = $"),
            3 => format!("(({space} uchar4 *){name})[lid] = octet.even + (uchar)$"),
            _ => format!("{name}[lid] = $"),
        };
        self.fill(&format!("{store};\n{barrier}"), scope, 2)
    }

    /// Writes to cells that were another work-item's.
    fn overwrite(&mut self, Board { name, space, barrier }: Board, scope: &Scope) -> Node {
        let store = match self.rng.u32(..5) {
            0 | 1 => format!("if (lid + 1 < size) {name}[lid + 1] = $"),
            2 => format!("{name}[size - 1 - lid] ^= $"),
            3 => format!("if (lid == size - 1) {name}[0] = $"),
            _ => format!("(({space} float *){name})[(lid + few) % size] = (char)$"),
        };
        self.fill(&format!("{store};\n{barrier}"), scope, 1)
    }

    fn reading(&mut self, board: Board, flow: &Flow) -> Node {
        // No jump may pass the closing barrier.
        let mut inner = flow.inside(true).without_jumps();
        inner.scope.published = Some(board);
        let (body, target) = (self.block(&inner, 0..2), self.scalar());
        Node::new(format!("${target} ^= $;\n{}", board.barrier), [body, self.read_board(board, &flow.scope, 1)])
    }

    /// An element of a board that nothing writes for now.
    pub fn read_board(&mut self, Board { name, space, .. }: Board, scope: &Scope, depth: u32) -> Node {
        let index = self.pick(&["lid", "size - 1 - lid", "(lid + few) % size", "(uint)$ % size", "0", "lid / 2"]);
        let template = match self.rng.u32(..8) {
            0 => format!("(({space} ushort *){name})[({index}) * 2 + 1]"),
            1 | 2 if self.group_size.is_multiple_of(2) => format!("(({space} long *){name})[({index}) / 2]"),
            _ => format!("{name}[{index}]"),
        };
        self.fill(&template, scope, depth)
    }
}
