//! Inexact arithmetic. Its results go only to the buffer `open`, as no other device need round in the same way.

use super::expression::Scope;
use super::kernel::Generator;
use super::tree::Node;

pub const VARIABLES: &str = "float f0 = id * 0.37f + scale, f1 = (in[id] & 0xffff) * 0.0013f;\n\
    float4 reals = (float4)(f0, 1.1f, f1, -scale);\n";

const UNARY: [&str; 14] = [
    "sqrt(fabs($))",
    "rsqrt(fabs($))",
    "native_rsqrt(fabs($))",
    "native_recip($)",
    "native_sqrt(fabs($))",
    "native_exp(-fabs($))",
    "native_sin($)",
    "half_log(fabs($))",
    "exp(-fabs($))",
    "log(fabs($))",
    "cos($)",
    "floor($)",
    "length(reals * $)",
    "dot(reals, reals.wzyx + $)",
];

impl Generator {
    pub fn float_statement(&mut self, scope: &Scope) -> Node {
        let target = self.pick(&["f0", "f1", "f2"]);
        let template = match self.rng.u32(..11) {
            0 => {
                let turns = self.pick(&["5", "few", "(int)id % 4 + 1", "20"]);
                format!("for (int turn = 0; turn < {turns}; turn++) {target} += ($ + turn) * $;")
            }
            1 => format!("if ($ < $) {target} = {target} * $;\n{target} += $;"),
            2 => format!("reals = reals.yzwx * $ + reals / $;\n{target} = reals.x + reals.w;"),
            // Which of two zeros is the lesser?
            3 => format!("OPEN(bits({}($ * 0.0f, $ * -0.0f)));", self.pick(&["fmin", "fmax", "min", "max"])),
            4 | 5 => {
                let (integer, factor) =
                    (self.pick(&["uint", "ulong", "int", "uchar", "short"]), self.pick(&["-9e8f", "3e9f"]));
                self.pick(&[
                    format!("OPEN(({integer})($ * {factor}));"),
                    format!("OPEN(convert_{integer}($ * {factor}));"),
                ])
            }
            _ => format!("{target} = $;"),
        };
        let operands: Vec<_> = template.matches('$').map(|_| self.real(scope, 2)).collect();
        Node::new(format!("{template}\nOPEN(bits({target}));\n{target} = tamed({target});\n"), operands)
    }

    fn real(&mut self, scope: &Scope, depth: u32) -> Node {
        if depth == 0 || self.one_in(8) {
            let leaves = ["f0", "f1", "f2", "f0", "f1", "scale", "reals.z", "0.3f", "-7.1f", "((short)$ * 0.013f)"];
            let template = self.pick(&leaves);
            return self.fill(template, scope, 0).or_simply("f1");
        }
        let template = match self.rng.u32(..12) {
            0..=3 => self.pick(&["($ * $ + $)", "($ - $ * $)", "($ * $ - $ * $)", "mad($, $, $)", "mix($, $, 0.3f)"]),
            4..=7 => self.pick(&["($ + $)", "($ + $ + $ - $)", "($ * $)", "($ / $)", "($ / scale)", "($ / 3)"]),
            8 => self.pick(&["fmin($, $)", "fmax($, $)", "($ > $ ? $ : $)", "native_divide($, $)"]),
            _ => self.pick(&UNARY),
        };
        let operands: Vec<_> = template.matches('$').map(|_| self.real(scope, depth - 1)).collect();
        let heirs = Vec::from_iter(0..operands.len());
        Node::new(template, operands).or_simply("f1").or_child(heirs)
    }
}
