//! The frame of a generated kernel: its range, buffers and variables.
//!
//! Every variable is declared and initialised here, so that any statement can be removed. A work-item writes only to
//! cells that are its own, except with commutative atomics and between the barriers of an exchange.

use fastrand::Rng;

use super::expression::{INTEGERS, Scope};
use super::statement::Flow;
use super::tree::Node;

/// The most work-items in a launch. With it, every index that `expression` makes stays inside `in`.
const MOST_ITEMS: usize = 256;
const MOST_IN_GROUP: usize = 128;
pub const SCALARS: usize = 6;

const HELPERS: &str = "\
typedef struct { uchar small; ulong large; short list[3]; uint2 pair; } Record;

constant uint table[8] = {3, 141, 59, 26535, 8, 0, 97932384, 4294967295u};

uint walk(uint from, uint *visited) {
for (uint step = 0; step < 6; step++) {
if (from % 5 == 0) return step;
*visited += from;
from = from & 1 ? from * 3 + 1 : from / 2;
}
return from;
}

uint pass_on(local uint *ring, uint me, uint size, uint value) {
ring[me] = value;
barrier(CLK_LOCAL_MEM_FENCE);
value = ring[(me + 1) % size];
barrier(CLK_LOCAL_MEM_FENCE);
return value;
}
";

/// The state of one kernel's generation.
pub struct Generator {
    pub rng: Rng,
    pub items: usize,
    pub width: usize,
    /// Each work-item's own cell in each output buffer.
    pub cells: Vec<String>,
    /// How many more statements may be made.
    pub budget: u32,
    names: u32,
}

pub fn generate(seed: u64) -> Node {
    let mut rng = Rng::with_seed(seed);
    let (global, local) = range(&mut rng);
    let (items, budget) = (global.iter().product(), rng.u32(6..40));
    Generator { rng, items, width: global[0], cells: Vec::new(), budget, names: 0 }.kernel(seed, &global, &local)
}

fn range(rng: &mut Rng) -> (Vec<usize>, Vec<usize>) {
    const WIDTHS: [usize; 15] = [1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 31, 32, 33, 64, 67];
    let dimensions = [1, 1, 2, 2, 3][rng.usize(..5)];
    loop {
        let size = |axis| if axis == 0 { WIDTHS[rng.usize(..WIDTHS.len())] } else { rng.usize(1..4) };
        let local: Vec<_> = (0..dimensions).map(size).collect();
        let global: Vec<_> = local.iter().map(|size| size * rng.usize(1..4)).collect();
        if local.iter().product::<usize>() <= MOST_IN_GROUP && (8..=MOST_ITEMS).contains(&global.iter().product()) {
            return (global, local);
        }
    }
}

fn list(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    pub fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// An index that differs for every work-item, and the size of the buffer that it needs.
    fn own_cell(&mut self) -> (String, usize) {
        let (items, width, shift) = (self.items, self.width, self.rng.usize(1..20));
        self.pick(&[
            ("id".into(), items),
            (format!("id + {shift}"), items + shift),
            (format!("{} - id", items - 1), items),
            ("id * 2 + 1".into(), items * 2),
            ("id ^ 1".into(), items + 1),
            (format!("(id + {shift}) % {items}"), items),
            (format!("(uchar)(id + {})", 256 - shift), 256),
            (format!("(char)(id + {}) + 128", 128 - shift), 256),
            (format!("((uint)id + high) % {MOST_ITEMS}"), MOST_ITEMS),
            (format!("x * {} + row", items / width), items),
        ])
    }

    fn kernel(mut self, seed: u64, global: &[usize], local: &[usize]) -> Node {
        let (items, group_size) = (self.items, local.iter().product::<usize>());
        let has_offset = self.one_in(4);
        let offset: Vec<_> = global.iter().map(|_| if has_offset { self.rng.usize(..20) } else { 0 }).collect();
        let mut head = format!(
            "// Seed {seed} of the differential test.\n//! global {}\n//! local {}\n//! offset {}\n\
             //! arg in: uint[4096] = uint((i + {}) * (i + 7) * 2654435761) >> i % 5 * 7\n\
             //! arg few: int = {}\n//! arg high: uint = {}\n//! arg wide: ulong = {}\n//! arg width: int = {}\n\
             //! arg result: uint[{items}]\n//! arg rows: uint[{}] = i\n//! arg scratch: uint[{items}] = 0\n\
             //! arg counters: uint[8] = 0\n//! arg ring: local uint[{group_size}]\n",
            list(global),
            list(local),
            list(&offset),
            self.rng.u16(..),
            self.rng.u32(1..8),
            u32::MAX - self.rng.u32(..20),
            self.rng.u64(..),
            global[0],
            items * 4,
        );
        let mut parameters = String::new();
        for plane in 0..2 {
            let (element, (index, size)) = (self.pick(&INTEGERS), self.own_cell());
            head += &format!("//! arg out{plane}: {element}[{size}] = i\n");
            parameters += &format!(", global {element} *out{plane}");
            self.cells.push(format!("out{plane}[{index}]"));
        }
        head += &format!(
            "\n{HELPERS}\nkernel void test(global const uint *in, int few, uint high, ulong wide, int width,\n\
             global uint *result, global uint *rows, global uint *scratch, global uint *counters,\n\
             local uint *ring{parameters}) {{\nlocal uint shared[{group_size}], tally;\n"
        );
        head += &self.coordinates(global.len(), has_offset);
        let variables = self.variables();
        let together = self.block(&Flow::converged(), 0..7);
        self.budget += 6;
        let apart = self.block(&Flow::after_last_barrier(), 1..5);
        Node::new(format!("{head}$$$$}}\n"), [variables, together, apart, Self::checksum()])
    }

    fn coordinates(&mut self, dimensions: usize, has_offset: bool) -> String {
        let index = self.pick(&["int", "int", "uint", "size_t"]);
        let width = self.pick(&["width".into(), "get_global_size(0)".into(), self.width.to_string()]);
        let id = |axis| match has_offset {
            true => format!("(get_global_id({axis}) - get_global_offset({axis}))"),
            false => format!("get_global_id({axis})"),
        };
        let row = ["0".into(), id(1), format!("{} * get_global_size(1) + {}", id(2), id(1))];
        let lid = match dimensions {
            1 => "get_local_id(0)",
            _ => "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)",
        };
        format!(
            "const {index} x = {}, row = {}, id = row * {width} + x;\nconst uint lid = {lid};\n\
             const uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);\n\
             const uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) \
             + get_group_id(0);\n",
            id(0),
            row[dimensions - 1],
        )
    }

    fn variables(&mut self) -> Node {
        let mut text = String::from("uint same0 = few, same1 = group, visited = 0;\n");
        for number in 0..SCALARS {
            let start = self.pick(&["id", "x", "lid", "in[id]", "in[id]", "few", "0", "wide"]);
            text += &format!("{} v{number} = {start};\n", self.pick(&INTEGERS));
        }
        text += "uint array[8] = {1, 2, 3, id, 5, few, 7, 8};\nRecord first = {1, wide, {2, 3, 4}, (uint2)(id, 5)}, \
                 second = first;\nuint4 quad = (uint4)(1, id, few, 4);\nuchar8 octet = (uchar8)(id);\n\
                 global const uint *cursor = in + id;\n";
        let first_value = self.expression(&Scope::default(), 2);
        Node::new(text + "$", [Node::new("v0 = $;\n", [first_value]).or_simply("")])
    }

    /// Folds every variable into `result`, each in a statement of its own.
    fn checksum() -> Node {
        let scalars = (0..SCALARS).map(|number| format!("v{number}"));
        let others = [
            "same0 + same1 * 3",
            "visited",
            "array[0] + array[1] * 3 + array[2] * 5 + array[3] * 7 + array[4] * 9 + array[5 + id % 3] * 11",
            "first.small + first.large + first.list[id % 3] + first.pair.x + first.pair.y * 3",
            "second.small + second.large + second.list[id % 3] + second.pair.x + second.pair.y * 3",
            "quad.x + quad.y * 3 + quad.z * 5 + quad.w * 7",
            "as_ulong(octet)",
            "*cursor",
        ];
        let terms = scalars.chain(others.map(String::from));
        let terms = terms.map(|term| Node::text(format!("sum = sum * 31 + (ulong)({term});\n")).or_simply(""));
        Node::new("ulong sum = 0;\n$result[id] = sum ^ sum >> 32;\n", [Node::sequence(terms.collect())])
    }
}
