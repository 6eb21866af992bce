//! Statements that hold no others: assignments, accesses to records, vector arithmetic and atomics.

use super::expression::Scope;
use super::kernel::Generator;
use super::tree::Node;

/// The atomics that commute with each other, and the first of the four counters that they alone change.
const COMMUTING: [(&[&str], usize); 6] = [
    (&["atomic_add(@, (uint)$)", "atomic_add(@, 3u)", "atomic_sub(@, (uint)$)", "atomic_inc(@)", "atomic_dec(@)"], 0),
    (&["atomic_max(@, (uint)$)"], 4),
    (&["atomic_min((global int *)@, (int)$)"], 8),
    (&["atomic_or(@, 1u << $)"], 12),
    (&["atomic_and(@, ~(1u << $))"], 16),
    (&["atomic_xor(@, (uint)$)"], 20),
];
/// Hands out tickets. Who draws which is left open, so only a sum over all of them is kept.
const TICKETS: usize = 24;
pub const COUNTERS: usize = TICKETS + 1;

/// An element type and a count: of a wide vector, or of the fields of a record in global memory.
#[derive(Clone, Copy)]
pub struct Group {
    pub element: &'static str,
    pub count: usize,
}

impl Generator {
    pub fn assignment(&mut self, scope: &Scope) -> Node {
        if let Some(vector) = self.wide_vector.filter(|_| self.rng.bool()) {
            return self.wide_operation(vector, scope);
        }
        let (target, operator) = (self.scalar(), self.pick(&["=", "^="]));
        let template = match self.rng.u32(..26) {
            0..=4 => return Node::new(format!("$ {operator} $;\n"), [self.place(scope, 1), self.expression(scope, 2)]),
            5 => {
                let template = self.pick(&["cursor = in + ($);\n", "quad += vload4(0, in + ($));\n"]);
                return Node::new(template, [self.index(scope, 1)]);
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
            8 | 9 => self.atomic(),
            10 => format!("{target} = walk($, &visited);\n"),
            11 | 12 => self.read_record(&target),
            13 | 14 => return self.write_record(scope),
            15 => return self.seldom_set(scope),
            16..=18 => format!("{target} = (ulong){target} * 3 + $;\n"),
            _ => format!("{target} {operator} $;\n"),
        };
        self.fill(&template, scope, 2)
    }

    fn atomic(&mut self) -> String {
        let slot = self.pick(&["($ & 3)", "($ & 3)", "1", "(few & 3)", "(id & 3)"]);
        match self.rng.u32(..24) {
            0..=2 => format!("atomic_add(&counters[0], atomic_inc(&counters[{TICKETS}]) * 0x9e3779b9u >> 7);\n"),
            3..=5 => format!("add_long(&totals[{slot}], $);\n"),
            6 => format!("add_by_swapping(&counters[{slot}], $);\n"),
            _ => {
                let (calls, first) = self.pick(&COMMUTING);
                self.pick(calls).replace('@', &format!("&counters[{first} + {slot}]")) + ";\n"
            }
        }
    }

    /// All of a record's fields or a few, in any order.
    fn some_fields(&mut self, count: usize) -> Vec<usize> {
        let mut fields = Vec::from_iter(0..count);
        if self.rng.bool() {
            self.rng.shuffle(&mut fields);
            fields.truncate(self.rng.usize(1..=count.min(3)));
        }
        fields
    }

    /// Reads the input as an array of records, forwards or backwards.
    fn read_record(&mut self, target: &str) -> String {
        let (element, count) = (self.pick(&["uchar", "short", "uint", "uint", "ulong"]), self.pick(&[2, 3, 4, 5, 8]));
        let record = self.pick(&["id", "id", "x", "lid", "(255 - id)", "(255 - x)"]);
        let term = |field: usize| {
            format!("(ulong)((global const {element} *)in)[{record} * {count} + {field}] * {}", 2 * field + 1)
        };
        let terms: Vec<_> = self.some_fields(count).into_iter().map(term).collect();
        format!("{target} ^= {};\n", terms.join(" + "))
    }

    /// Field `field` of this work-item's own record.
    pub fn own_field(&self, field: usize) -> String {
        format!("records[{} * {} + {field}]", self.own_record, self.record.count)
    }

    fn write_record(&mut self, scope: &Scope) -> Node {
        let (Group { element, count }, own) = (self.record, self.own_record.clone());
        if count != 5 && self.one_in(3) {
            let vector = format!("vload{count}({own}, records) * ({element})3 + ({element})$");
            return self.fill(&format!("vstore{count}({vector}, {own}, records);\n"), scope, 1);
        }
        let (fields, operator) = (self.some_fields(count), self.pick(&["=", "=", "^="]));
        let stores = fields.into_iter().map(|field| {
            let store = format!("{} {operator} $;\n", self.own_field(field));
            self.fill(&store, scope, 0).or_simply("")
        });
        Node::sequence(stores.collect())
    }

    /// An element that only some work-items set, and that the others pass on to no effect.
    fn seldom_set(&mut self, scope: &Scope) -> Node {
        let template = format!(
            "{{\nuint best[2];\nbool found = $;\nif (found) best[0] = $;\n{} ^= or_else(best[0], found);\n}}\n",
            self.scalar()
        );
        Node::new(template, [self.condition(scope), self.expression(scope, 1)])
    }

    fn wide_operation(&mut self, Group { element, count }: Group, scope: &Scope) -> Node {
        let [a, b] = self.pick(&[["left", "right"], ["right", "left"]]);
        let (splat, target) = (format!("(Wide)(({element})$)"), self.scalar());
        let swizzle: String = (0..count).map(|_| format!("{:x}", self.rng.usize(..count))).collect();
        let template = match self.rng.u32(..14) {
            0 | 1 => format!("{a} = {a} * ({b} | (Wide)(1)) + {splat};\n"),
            2 | 3 => format!("{a} += {b}.s{swizzle};\n"),
            4 => format!("{a} = select({a}, {b} + {splat}, {a} > {b});\n"),
            5 => format!("{a} ^= {}({b}, {splat});\n", self.pick(&["rotate", "min", "add_sat", "mul_hi", "hadd"])),
            6 => format!("{a} ^= {b} {} {splat};\n", self.pick(&["<<", ">>"])),
            7 => format!("{a} += shuffle({b}, {a});\n"),
            8 => format!("{a}.{} -= {b}.{};\n", self.pick(&["lo", "odd"]), self.pick(&["hi", "even"])),
            9 => format!("{a} += convert_{element}{count}(convert_float{count}({b} & (Wide)(63)) * 1.5f + 2.0f);\n"),
            10 => format!("{target} ^= {}({a} > {splat}) + {b}.s{:x};\n", self.pick(&["any", "all"]), count - 3),
            11 => format!("(({element} *)&{a})[$ & {}] ^= $;\n", count - 1),
            12 => format!("{a} += vectors[id];\nvectors[id] = {b};\n"),
            _ => {
                let template = format!("{a} ^= vload{count}(0, (global const {element} *)in + ($));\n");
                return Node::new(template, [self.index(scope, 1)]);
            }
        };
        self.fill(&template, scope, 1)
    }
}
