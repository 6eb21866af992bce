//! The frame of a generated kernel: its range, buffers and variables.
//!
//! Every variable is declared and initialised here, so that any statement can be removed. A work-item writes only to
//! cells that are its own, except with commutative atomics and between the barriers of an exchange.

use fastrand::Rng;

use super::assignment::{COUNTERS, Group};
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

uint or_else(uint value, bool is_set) { return is_set ? value : 77; }

void add_long(global ulong *total, ulong value) {
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
atom_add(total, value);
#else
uint carry = atomic_add((global uint *)total, (uint)value) > ~(uint)value;
atomic_add((global uint *)total + 1, (uint)(value >> 32) + carry);
#endif
}

void add_by_swapping(volatile global uint *counter, uint value) {
uint expected, found = 0;
do {
expected = found;
found = atomic_cmpxchg(counter, expected, expected + value);
} while (found != expected);
}

uint pass_on(local uint *RESTRICT ring, uint me, uint size, uint value) {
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
    pub group_size: usize,
    /// Whether the kernel can tell its work-groups apart. If not, a driver is free to join them.
    pub sees_groups: bool,
    /// The fields of each work-item's record in `records`, and the index of that record.
    pub record: Group,
    pub own_record: String,
    /// The type `Wide`, in a kernel that mostly computes with that.
    pub wide_vector: Option<Group>,
    /// Each work-item's own cell in each output buffer.
    pub cells: Vec<String>,
    /// Whether it is short and its expressions plain. An optimiser then proves more, and so has more to get wrong.
    pub is_plain: bool,
    /// How many more statements may be made.
    pub budget: u32,
    names: u32,
}

pub fn generate(seed: u64) -> Node {
    let mut rng = Rng::with_seed(seed);
    let (global, local) = range(&mut rng);
    let (items, is_plain) = (global.iter().product(), rng.u32(..5) < 2);
    let budget = if is_plain { rng.u32(2..8) } else { rng.u32(6..40) };
    let [record, vector] = [&[2, 3, 4, 5, 8][..], &[8, 16]].map(|counts| Group {
        element: ["uchar", "ushort", "uint", "uint", "ulong"][rng.usize(..5)],
        count: counts[rng.usize(..counts.len())],
    });
    let generator = Generator {
        items,
        width: global[0],
        group_size: local.iter().product(),
        sees_groups: rng.u32(..4) != 0,
        record,
        own_record: if rng.u32(..3) == 0 { format!("({} - id)", items - 1) } else { "id".into() },
        wide_vector: (rng.u32(..5) == 0).then_some(vector),
        cells: Vec::new(),
        is_plain,
        budget,
        names: 0,
        rng,
    };
    generator.kernel(seed, &global, &local)
}

fn range(rng: &mut Rng) -> (Vec<usize>, Vec<usize>) {
    const WIDTHS: [usize; 16] = [1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 31, 32, 33, 64, 67, 128];
    let dimensions = [1, 1, 2, 2, 3][rng.usize(..5)];
    let long_axis = if rng.u32(..4) == 0 { rng.usize(..dimensions) } else { 0 };
    loop {
        let size = |axis| if axis == long_axis { WIDTHS[rng.usize(..WIDTHS.len())] } else { rng.usize(1..4) };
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

    /// Mostly small, and sometimes such that the ids pass the end of an `int` or a `uint`.
    fn offset(&mut self) -> usize {
        let small = self.rng.usize(..20);
        self.pick(&[small, small, small, small, (1 << 31) - small, (1 << 32) - small])
    }

    fn kernel(mut self, seed: u64, global: &[usize], local: &[usize]) -> Node {
        let Self { items, group_size, record, .. } = self;
        let has_offset = self.one_in(3);
        let offset: Vec<_> = global.iter().map(|_| if has_offset { self.offset() } else { 0 }).collect();
        let mut head = format!(
            "// Seed {seed} of the differential test.\n//! global {}\n//! local {}\n//! offset {}\n\
             //! arg in: uint[4096] = uint((i + {}) * (i + 7) * 2654435761) >> i % 5 * 7\n\
             //! arg few: int = {}\n//! arg high: uint = {}\n//! arg wide: ulong = {}\n//! arg width: int = {}\n\
             //! arg result: uint[{items}]\n//! arg rows: uint[{}] = i\n//! arg scratch: uint[{items}] = 0\n\
             //! arg counters: uint[{COUNTERS}] = i * 0x3456789\n//! arg totals: ulong[4] = 0xffffff00\n\
             //! arg ring: local uint[{group_size}]\n//! arg spare: local uint[{group_size}]\n",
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
        let mut add_buffer = |name: &str, pointee: &str, element: &str, size: usize| {
            head += &format!("//! arg {name}: {element}[{size}] = i\n");
            parameters += &format!(", global {pointee} *RESTRICT {name}");
        };
        add_buffer("records", record.element, record.element, items * record.count);
        let mut definitions =
            format!("#define RESTRICT {}\n", self.pick(&["restrict", "restrict", "/* unrestricted */"]));
        if let Some(Group { element, count }) = self.wide_vector {
            add_buffer("vectors", "Wide", element, items * count);
            definitions += &format!("typedef {element}{count} Wide;\n");
        }
        for plane in 0..2 {
            let (element, (index, size)) = (self.pick(&INTEGERS), self.own_cell());
            add_buffer(&format!("out{plane}"), element, element, size);
            self.cells.push(format!("out{plane}[{index}]"));
        }
        head += &format!(
            "\n{definitions}{HELPERS}\nkernel void test(global const uint *RESTRICT in, int few, uint high, ulong wide,\n\
             int width, global uint *RESTRICT result, global uint *RESTRICT rows, global uint *RESTRICT scratch,\n\
             global uint *RESTRICT counters, global ulong *RESTRICT totals, local uint *RESTRICT ring,\n\
             local uint *RESTRICT spare{parameters}) {{\n\
             local uint shared[{group_size}] __attribute__((aligned(8))), tally;\n"
        );
        head += &self.coordinates(global.len(), has_offset);
        let variables = self.variables();
        let together = self.block(&if self.sees_groups { Flow::converged() } else { Flow::default() }, 0..7);
        self.budget += 6;
        let apart = self.block(&Flow::after_last_barrier(), if self.is_plain { 1..3 } else { 1..5 });
        Node::new(format!("{head}$$$$}}\n"), [variables, together, apart, self.checksum()])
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
        let group = "(get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0)";
        let size = "get_local_size(0) * get_local_size(1) * get_local_size(2)";
        let pretended_size = self.group_size.to_string();
        let [size, lid, group] =
            if self.sees_groups { [size, lid, group] } else { [&pretended_size, "id % size", "few / 2"] };
        format!(
            "const {index} x = {}, row = {}, id = row * {width} + x;\n\
             const uint size = {size};\nconst uint lid = {lid};\nconst uint group = {group};\n",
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
        if let Some(Group { element, count }) = self.wide_vector {
            text += &format!("Wide left = vectors[id], right = vload{count}(0, (global const {element} *)in + id);\n");
        }
        let first_value = self.expression(&Scope::default(), 2);
        Node::new(text + "$", [Node::new("v0 = $;\n", [first_value]).or_simply("")])
    }

    /// Folds every variable into `result`, each in a statement of its own.
    fn checksum(&self) -> Node {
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
        let elements = (0..self.wide_vector.map_or(0, |vector| vector.count))
            .map(|at| format!("(left - right * (Wide)(3)).s{at:x}"));
        let terms = scalars.chain(others.map(String::from)).chain(elements);
        let terms = terms.map(|term| Node::text(format!("sum = sum * 31 + (ulong)({term});\n")).or_simply(""));
        Node::new("ulong sum = 0;\n$result[id] = sum ^ sum >> 32;\n", [Node::sequence(terms.collect())])
    }
}
