//! The frame of a generated kernel: its range, buffers and variables.
//!
//! Every variable is declared and initialised here, so that any statement can be removed. A work-item writes only to
//! cells that are its own, except with commutative atomics and between the barriers of an exchange.

use fastrand::Rng;

use super::assignment::{COUNTERS, Group};
use super::expression::{INTEGERS, Scope};
use super::range::{self, MOST_ITEMS};
use super::statement::Flow;
use super::tree::Node;
use super::{floats, images};

pub const SCALARS: usize = 6;
/// The kernel's variables that other functions take as parameters.
const NOT_PASSED: &str = "uint same0 = few, array[8] = {1, 2, 3, id, 5, few, 7, 8};\nfloat f2 = scale;\n\
    Record first = {1, wide, {2, 3, 4}, (uint2)(id, 5)};\n";

/// The state of one kernel's generation.
pub struct Generator {
    pub rng: Rng,
    pub items: usize,
    pub width: usize,
    pub group_size: usize,
    /// Whether the kernel can tell its work-groups apart. If not, a driver is free to join them.
    pub sees_groups: bool,
    pub has_sub_groups: bool,
    pub has_images: bool,
    /// How many functions have been made, and so can be called.
    pub functions: usize,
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
    let (global, local) = range::choose(&mut rng);
    let (items, is_plain) = (global.iter().product(), rng.u32(..5) < 2);
    let budget = if is_plain { rng.u32(2..8) } else { rng.u32(6..40) };
    let [record, vector] = [&[2, 3, 4, 5, 8][..], &[8, 16]].map(|counts| Group {
        element: ["uchar", "ushort", "uint", "uint", "ulong"][rng.usize(..5)],
        count: counts[rng.usize(..counts.len())],
    });
    let sees_groups = rng.u32(..3) != 0;
    let generator = Generator {
        items,
        width: global[0],
        group_size: local.iter().product(),
        sees_groups,
        has_sub_groups: sees_groups && rng.u32(..3) == 0,
        has_images: rng.u32(..3) == 0,
        functions: 0,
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
        let has_offset = self.one_in(3);
        let launch = self.launch(global, local, has_offset);
        let (arguments, parameters) = self.interface();
        let names = Vec::from_iter(parameters.iter().filter_map(|parameter| parameter.rsplit(' ').next()));
        let mut definitions = format!(
            "#define RESTRICT {}\n#define PARAMETERS {}\n#define ARGUMENTS {}\n",
            self.pick(&["restrict", "restrict", "/* unrestricted */"]),
            parameters.join(", "),
            names.join(", ")
        );
        if let Some(Group { element, count }) = self.wide_vector {
            definitions += &format!("typedef {element}{count} Wide;\n");
        }
        definitions += include_str!("helpers.cl");
        let sub_group_size = self.has_sub_groups.then(|| self.pick(&[8, 16, 32]));
        let coordinates = self.coordinates(global.len(), has_offset);
        let functions = Vec::from_iter((0..self.pick(&[0, 0, 0, 1, 1, 2])).map(|_| self.function(&coordinates)));
        let mut attribute = String::new();
        if let Some(size) = sub_group_size {
            // Calls take very long to build for wider sub-groups.
            let size = if functions.is_empty() { size } else { 8 };
            definitions += include_str!("quartets.cl");
            attribute = format!("EITHER(__attribute__((intel_reqd_sub_group_size({size}))), )\n");
        }

        let variables = self.variables(NOT_PASSED);
        let together = self.block(&if self.sees_groups { Flow::converged() } else { Flow::default() }, 0..7);
        self.budget += 6;
        let apart = self.block(&Flow::after_last_barrier(), if self.is_plain { 1..3 } else { 1..5 });
        let text = format!(
            "// Seed {seed} of the differential test.\n{launch}{arguments}\n{definitions}\n$\
             {attribute}kernel void test(PARAMETERS) {{\nlocal uint shared[{}] __attribute__((aligned(8))), tally;\n\
             {coordinates}$$$$$$result[id] = sum ^ sum >> 32;\n}}\n",
            self.group_size
        );
        let (special, calls) = (self.special_statements(), self.last_calls());
        Node::new(text, [Node::sequence(functions), variables, together, special, calls, apart, self.checksum()])
    }

    /// The directives for the range and the build options.
    fn launch(&mut self, global: &[usize], local: &[usize], has_offset: bool) -> String {
        const MATH: [&str; 6] = [
            "",
            "",
            "-cl-mad-enable",
            "-cl-unsafe-math-optimizations",
            "-cl-fast-relaxed-math",
            "-cl-fast-relaxed-math",
        ];
        let offset: Vec<_> = global.iter().map(|_| if has_offset { self.offset() } else { 0 }).collect();
        let is_version_3 = self.has_sub_groups || self.one_in(4);
        let mut text = format!(
            "//! options -w -cl-std=CL{} {}\n//! global {}\n//! local {}\n//! offset {}\n",
            if is_version_3 { "3.0" } else { "1.2" },
            self.pick(&MATH),
            list(global),
            list(local),
            list(&offset)
        );
        if !self.sees_groups {
            text += &format!("//! other-local {}\n", list(&range::any_group(&mut self.rng, global, !is_version_3)));
        }
        text
    }

    /// The directives for the arguments, and the kernel's parameters.
    fn interface(&mut self) -> (String, Vec<String>) {
        let Self { items, group_size, record, .. } = *self;
        let (mut arguments, mut parameters) = (String::new(), Vec::new());
        let values = [
            ("few", "int", self.pick(&[1, 1, 1, 2, 3, 4, 5, 6, 7]).to_string()),
            ("high", "uint", (u32::MAX - self.rng.u32(..20)).to_string()),
            ("wide", "ulong", self.rng.u64(..).to_string()),
            ("width", "int", self.width.to_string()),
            ("scale", "float", "1.7".into()),
        ];
        for (name, element, value) in values {
            arguments += &format!("//! arg {name}: {element} = {value}\n");
            parameters.push(format!("{element} {name}"));
        }
        for name in ["ring", "spare"] {
            arguments += &format!("//! arg {name}: local uint[{group_size}]\n");
            parameters.push(format!("local uint *RESTRICT {name}"));
        }
        if self.has_images {
            arguments += &self.image_arguments();
            parameters.extend(images::PARAMETERS.map(String::from));
        }
        let mut add_buffer = |name: &str, pointee: &str, element: &str, size: usize, values: &str| {
            arguments += &format!("//! arg {name}: {element}[{size}] = {values}\n");
            parameters.push(format!("global {pointee} *RESTRICT {name}"));
        };
        let noise = format!("uint((i + {}) * (i + 7) * 2654435761) >> i % 5 * 7", self.rng.u16(..));
        add_buffer("in", "const uint", "uint", 4096, &noise);
        add_buffer("result", "uint", "uint", items, "0xcdcdcdcd");
        add_buffer("rows", "uint", "uint", items * 4, "i");
        add_buffer("scratch", "uint", "uint", items, "0");
        add_buffer("counters", "uint", "uint", COUNTERS, "i * 0x3456789");
        add_buffer("totals", "ulong", "ulong", 4, "0xffffff00");
        add_buffer("records", record.element, record.element, items * record.count, "i");
        if let Some(Group { element, count }) = self.wide_vector {
            add_buffer("vectors", "Wide", element, items * count, "i");
        }
        for plane in 0..2 {
            let (element, (index, size)) = (self.pick(&INTEGERS), self.own_cell());
            add_buffer(&format!("out{plane}"), element, element, size, "i");
            self.cells.push(format!("out{plane}[{index}]"));
        }
        add_buffer("open", "ulong", "ulong", items, "0");
        (arguments + "//! expect open = any\n", parameters)
    }

    /// Statements of the kinds that would otherwise often be missing, or in a branch that nobody takes.
    fn special_statements(&mut self) -> Node {
        let scope = Scope::default();
        let mut statements = Vec::new();
        for _ in 0..if self.is_plain { 1 } else { 3 } {
            statements.extend([self.tolerated(&scope), self.float_statement(&scope)]);
            statements.extend(self.has_images.then(|| self.image_statement(&scope)));
            statements.extend(self.has_sub_groups.then(|| self.quartet_statement(&scope)));
        }
        Node::sequence(statements.into_iter().map(|statement| statement.or_simply("")).collect())
    }

    fn coordinates(&mut self, dimensions: usize, has_offset: bool) -> String {
        let index = self.pick(&["int", "int", "uint", "size_t"]);
        let width = self.pick(&["width".into(), "get_global_size(0)".into(), self.width.to_string()]);
        let is_by_hand = self.sees_groups && self.one_in(2);
        let id = |axis| match has_offset {
            _ if is_by_hand => format!("(get_group_id({axis}) * get_local_size({axis}) + get_local_id({axis}))"),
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

    /// Declares `first_ones`, and then the variables that every function has.
    pub fn variables(&mut self, first_ones: &str) -> Node {
        let mut text = format!("{first_ones}uint same1 = group, visited = 0;\n{}", floats::VARIABLES);
        for number in 0..SCALARS {
            let start = self.pick(&["id", "x", "lid", "in[id]", "in[id]", "few", "0", "wide"]);
            text += &format!("{} v{number} = {start};\n", self.pick(&INTEGERS));
        }
        text += "uint own[11] = {id, 9, few};\nRecord second = first;\nuint4 quad = (uint4)(1, id, few, 4);\nuchar8 octet = (uchar8)(id);\n\
                 global const uint *cursor = in + id;\n";
        if let Some(Group { element, count }) = self.wide_vector {
            text += &format!("Wide left = vectors[id], right = vload{count}(0, (global const {element} *)in + id);\n");
        }
        let first_value = self.expression(&Scope::default(), 2);
        Node::new(text + "$", [Node::new("v0 = $;\n", [first_value]).or_simply("")])
    }

    /// Folds every variable into `sum`, each in a statement of its own.
    pub fn checksum(&self) -> Node {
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
            "own[2] + own[3 + id % 8] * 3",
        ];
        let elements = (0..self.wide_vector.map_or(0, |vector| vector.count))
            .map(|at| format!("(left - right * (Wide)(3)).s{at:x}"));
        let terms = scalars.chain(others.map(String::from)).chain(elements);
        let terms = terms.map(|term| Node::text(format!("sum = sum * 31 + (ulong)({term});\n")).or_simply(""));
        Node::new("ulong sum = 0;\n$", [Node::sequence(terms.collect())])
    }
}
