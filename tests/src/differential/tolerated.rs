//! What OpenCL C leaves undefined and real kernels get away with. `helpers.cl` has the macros that give the reference
//! standard C in its place.

use super::expression::Scope;
use super::kernel::Generator;
use super::tree::Node;

impl Generator {
    pub fn tolerated(&mut self, scope: &Scope) -> Node {
        let body = match self.rng.u32(..5) {
            0 => self.unset_memory(),
            1 => self.cast_at_any_byte(),
            2 => self.seen_as_another_type(),
            3 => self.out_of_range(),
            _ => self.unspecified_choice(),
        };
        // Each leaves its result in `found`.
        self.fill(&format!("{{\nuint found = 0;\n{body}visited = visited * 3 + found;\n}}\n"), scope, 1)
    }

    /// Small private variables start as zeros.
    fn unset_memory(&mut self) -> String {
        let (length, set) = (self.rng.usize(3..12), self.rng.usize(1..12));
        let sum = format!("for (uint at = 0; at < {length}; at++) found = found * 3 + fresh[(at + few) % {length}];\n");
        self.pick(&[
            format!("uint fresh[{length}] UNSET;\nfresh[(uint)$ % {length}] += $;\n{sum}"),
            format!("ushort fresh[{length}] UNSET;\nfor (int at = 0; at < {}; at++) fresh[at] = at + id;\n{sum}", set.min(length)),
            "Record fresh UNSET;\nif ($ & 1) fresh.large = $;\nfresh.list[id % 3] = 5;\nfound = fresh.large + fresh.list[few % 3];\n".into(),
            "uint fresh UNSET;\nif (in[id] & 1) fresh = $;\nfound = fresh;\n".into(),
        ])
    }

    fn cast_at_any_byte(&mut self) -> String {
        let byte = self.pick(&["id", "id * 4 + few", "few", "id * 3", "($ & 255)"]);
        let address = format!("(global const uchar *)in + {byte}");
        self.pick(&[
            format!("found = AT_ANY_BYTE(global, uint, {address});\n"),
            format!("found = AT_ANY_BYTE(private, uint, (uchar *)array + (uint)({byte}) % 29);\n"),
            format!(
                "uchar bytes[24];\nfor (int at = 0; at < 24; at++) bytes[at] = in[id] >> at;\n\
                 found = AT_ANY_BYTE(private, uint, bytes + (uint)({byte}) % 21);\n"
            ),
            format!(
                "global const uchar *from = {address};\n\
                 quad += EITHER(*(global const uint4 *)from, as_uint4(vload16(0, from)));\n"
            ),
        ])
    }

    /// A compiler cannot tell that the write falls between the two reads.
    fn seen_as_another_type(&mut self) -> String {
        let (space, words) = self.pick(&[("global", "(rows + id * 4)"), ("private", "array")]);
        let (other, index) = self.pick(&[("float", "few & 3"), ("ushort", "(few & 3) * 2 + 1"), ("long", "0")]);
        let (other, word) = if (space, other) == ("private", "long") { ("short", "0") } else { (other, index) };
        let read = format!("{words}[{}]", if word == "0" { "few / 8" } else { "few % 4" });
        format!("{read} = $;\n(({space} {other} *){words})[{word}] = (char)$;\nfound = {read};\n")
    }

    /// Signed integers wrap, and infinities and NaNs work under any options.
    fn out_of_range(&mut self) -> String {
        self.pick(&[
            "int near = in[id] | 0x7ffffff8, past = EITHER(near + 4, near + 4u);\nfound = past < near;\n",
            "int large = in[id] + $, twice = EITHER(large * 2, large * 2u);\nfound = twice / 2;\n",
            "int large = in[id] >> 1, grown = EITHER(large * 77, large * 77u);\nfound = grown < 0 ? 5 : (long)grown >> 9;\n",
            "uint divisor = in[id] & 1;\nfound = EITHER(isinf(scale / divisor), divisor == 0);\n",
            "uint divisor = in[id] & 1;\nfloat ratio = divisor / (float)divisor;\nfound = EITHER(ratio != ratio, divisor == 0);\n",
        ])
        .into()
    }

    /// A value that may be anything chooses between two ways of doing the same.
    fn unspecified_choice(&mut self) -> String {
        let value = self.pick(&[
            "few / 0",
            "id % zero",
            "8 / 0",
            "INT_MIN / (zero - 1)",
            "(int)1e30f",
            "in[id] / (in[id] & 1)",
        ]);
        format!(
            "int zero = 0, anything = EITHER({value}, 0);\nOPEN(anything);\n\
             if (anything > few) atomic_inc(counters + 2);\nelse atomic_sub(counters + 2, -1);\nfound = 1;\n"
        )
    }
}
