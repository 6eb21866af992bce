//! Reading a kernel file, and judging what a device made of it.

use super::element::Element;
use super::execute::Outputs;
use super::faults::Faults;
use super::formula::{Number, Scope, parse_list};
use crate::raw::*;

/// Fills a buffer that is given no values, so that an element that the kernel fails to write is noticed.
const POISON: u8 = 0xCD;

/// One launch of the kernel `test`.
#[derive(Debug, Default)]
pub struct Case {
    pub(super) source: String,
    pub(super) options: String,
    pub(super) needs: Vec<String>,
    /// The kinds of device that it is meant for; empty if that is all.
    pub(super) only: Vec<String>,
    /// The devices and SPIR-V producers on which it may be skipped.
    pub(super) may_skip: Vec<String>,
    /// The SPIR-V producers whose own optimiser changes what this kernel does.
    pub(super) miscompiled_by: Vec<String>,
    pub(super) global: Vec<usize>,
    pub(super) local: Vec<usize>,
    /// Another group size that gives the same results; empty if there is none.
    pub(super) other_local: Vec<usize>,
    pub(super) offset: Vec<usize>,
    pub(super) arguments: Vec<Argument>,
    pub(super) faults: Faults,
}

#[derive(Debug)]
pub(super) struct Argument {
    name: String,
    pub kind: Kind,
    pub is_read_only: bool,
    element: Element,
    pub initial: Vec<u8>,
    expected: Option<(Vec<Number>, Tolerance)>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Kind {
    Value,
    Local,
    Buffer,
    Image { order: cl_channel_order, data_type: cl_channel_type, size: Vec<usize> },
}

#[derive(Clone, Copy, Debug)]
enum Tolerance {
    Exact,
    Absolute(f64),
    Ulps(f64),
}

impl Case {
    /// Reads the text of a kernel file.
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut case = Self { source: source.into(), faults: Faults::in_source(source), ..Self::default() };
        let mut scope = Scope::default();
        for (line, directive) in directives(source) {
            case.apply(&directive, &mut scope).map_err(|error| format!("line {line}: {error}"))?;
        }
        if case.global.is_empty() {
            return Err("there is no `global` line".into());
        }
        Ok(case)
    }

    fn apply(&mut self, directive: &str, scope: &mut Scope) -> Result<(), String> {
        let (keyword, rest) = directive.split_once(' ').unwrap_or((directive, ""));
        let (head, values) = rest.split_once(" =").map_or((rest, None), |(head, values)| (head, Some(values)));
        match keyword {
            "global" => self.global = sizes(rest, ',')?,
            "local" => self.local = sizes(rest, ',')?,
            "other-local" => self.other_local = sizes(rest, ',')?,
            "offset" => self.offset = sizes(rest, ',')?,
            "options" => self.options = rest.into(),
            "miscompiled-by" => self.miscompiled_by.extend(rest.split_whitespace().map(String::from)),
            "may-skip" => self.may_skip.extend(rest.split_whitespace().map(String::from)),
            "only" => self.only.extend(rest.split_whitespace().map(String::from)),
            "needs" => self.needs.extend(rest.split_whitespace().map(String::from)),
            "says" => self.faults.phrases.push(rest.into()),
            "arg" => self.arguments.push(Argument::parse(head, values, scope)?),
            "expect" => {
                let (name, tolerance) = match head.split_whitespace().collect::<Vec<_>>()[..] {
                    [name] => (name, Tolerance::Exact),
                    [name, "within", bound] => (name, Tolerance::Absolute(number(bound)?)),
                    [name, "within", bound, "ulp"] => (name, Tolerance::Ulps(number(bound)?)),
                    _ => return Err("expected `NAME [within BOUND [ulp]] = VALUES`".into()),
                };
                let output = self.arguments.iter_mut().find(|argument| argument.name == name && argument.is_output());
                let output = output.ok_or_else(|| format!("no buffer or image is called `{name}`"))?;
                let count = output.initial.len() / output.element.size();
                output.expected = Some((scope.values(&parse_list(values.unwrap_or(""))?, count)?, tolerance));
            }
            _ => return Err(format!("`{keyword}` is not a directive")),
        }
        Ok(())
    }

    /// Whether the file expects anything but that its buffers stay as they are.
    pub fn has_expectations(&self) -> bool {
        !self.faults.is_empty() || self.arguments.iter().any(|argument| argument.expected.is_some())
    }

    fn outputs(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.is_output())
    }

    /// Compares what a device left in the buffers and images with what the file expects.
    pub fn check(&self, outputs: &Outputs) -> Result<(), String> {
        let faults: Vec<_> = self.outputs().zip(outputs).filter_map(|(output, bytes)| output.fault(bytes)).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
    }

    /// The text of a file like this one whose first buffers and images are expected to hold exactly `outputs`.
    pub fn expecting(&self, outputs: &[Vec<u8>]) -> String {
        let mut text = self.source.clone();
        for (output, bytes) in self.outputs().zip(outputs).filter(|(output, bytes)| output.initial != **bytes) {
            let values: Vec<_> = output.element.decode(bytes).iter().map(Number::to_string).collect();
            let rows: Vec<_> = values.chunks(160 / (8 + 3 * output.element.size())).map(|row| row.join(", ")).collect();
            text += &format!("\n//! expect {} =\n//!     {}\n", output.name, rows.join(",\n//!     "));
        }
        text
    }
}

impl Argument {
    fn parse(head: &str, values: Option<&str>, scope: &mut Scope) -> Result<Self, String> {
        let (name, shape) = head.split_once(':').ok_or("expected `NAME: TYPE`")?;
        let (shape, is_read_only) = shape.trim().strip_prefix("read-only ").map_or((shape, false), |rest| (rest, true));
        let list = values.map(parse_list).transpose()?;
        let (kind, element, count) =
            match shape.split(['[', ']', ' ']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
                [element] => (Kind::Value, element.parse()?, list.as_ref().ok_or("a value is missing")?.len()),
                [element, count] => (Kind::Buffer, element.parse()?, number(count)?),
                ["local", element, count] => (Kind::Local, element.parse()?, number(count)?),
                ["image", order, data_type, size] => image(order, data_type, sizes(size, 'x')?)?,
                _ => return Err(format!("`{}` is not the type of an argument", shape.trim())),
            };
        let initial = match list {
            Some(list) => Element::encode(element, &scope.values(&list, count)?),
            None => vec![POISON; count * element.size()],
        };
        scope.arrays.insert(name.into(), element.decode(&initial));
        Ok(Self { name: name.into(), kind, is_read_only, element, initial, expected: None })
    }

    fn is_output(&self) -> bool {
        matches!(self.kind, Kind::Buffer | Kind::Image { .. })
    }

    fn fault(&self, bytes: &[u8]) -> Option<String> {
        let unchanged = (self.element.decode(&self.initial), Tolerance::Exact);
        let (expected, tolerance) = self.expected.as_ref().unwrap_or(&unchanged);
        let found = self.element.decode(bytes);
        let wrong: Vec<_> =
            (0..expected.len()).filter(|&i| !tolerance.admits(self.element, found[i], expected[i])).collect();
        let example = |&i: &usize| format!("[{i}] is {}, not {}", found[i], self.element.convert(expected[i]));
        let examples: Vec<_> = wrong.iter().take(4).map(example).collect();
        (!wrong.is_empty())
            .then(|| format!("{}: {} of {} wrong: {}", self.name, wrong.len(), found.len(), examples.join("; ")))
    }
}

impl Tolerance {
    fn admits(self, element: Element, found: Number, expected: Number) -> bool {
        let same = match (found, element.convert(expected)) {
            (_, Number::Any) => true,
            (Number::Real(a), Number::Real(b)) => a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan(),
            (found, expected) => found == expected,
        };
        let error = (found.real() - expected.real()).abs();
        same || match self {
            Self::Exact => false,
            Self::Absolute(bound) => error <= bound,
            Self::Ulps(bound) => error.is_finite() && error <= bound * element.ulp(expected.real()),
        }
    }
}

/// The `//!` lines with their numbers. An indented one goes on from the one before.
fn directives(source: &str) -> Vec<(usize, String)> {
    let mut directives: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(source.lines()) {
        match (line.strip_prefix("//!"), directives.last_mut()) {
            (Some(more), Some((_, directive))) if more.starts_with("  ") => directive.push_str(more),
            (Some(directive), _) => directives.push((number, directive.trim().into())),
            (None, _) => {}
        }
    }
    directives
}

fn image(order: &str, data_type: &str, size: Vec<usize>) -> Result<(Kind, Element, usize), String> {
    let (order, channels) = match order {
        "R" => (CL_R, 1),
        "RG" => (CL_RG, 2),
        "RGBA" => (CL_RGBA, 4),
        "BGRA" => (CL_BGRA, 4),
        _ => return Err(format!("`{order}` is not a channel order")),
    };
    let (data_type, element) = match data_type {
        "UNORM_INT8" => (CL_UNORM_INT8, Element::Unsigned(1)),
        "UNORM_INT16" => (CL_UNORM_INT16, Element::Unsigned(2)),
        "UNSIGNED_INT8" => (CL_UNSIGNED_INT8, Element::Unsigned(1)),
        "UNSIGNED_INT32" => (CL_UNSIGNED_INT32, Element::Unsigned(4)),
        "SIGNED_INT16" => (CL_SIGNED_INT16, Element::Signed(2)),
        "SIGNED_INT32" => (CL_SIGNED_INT32, Element::Signed(4)),
        "FLOAT" => (CL_FLOAT, Element::Float),
        _ => return Err(format!("`{data_type}` is not a channel type")),
    };
    let count = size.iter().product::<usize>() * channels;
    Ok((Kind::Image { order, data_type, size }, element, count))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("`{}` is not a number", text.trim()))
}

fn sizes(text: &str, separator: char) -> Result<Vec<usize>, String> {
    text.split(separator).map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(expectation: &str, found: [f32; 2]) -> Result<(), String> {
        let case = Case::parse(&format!("//! global 2\n//! arg out: float[2] = 1\n{expectation}")).unwrap();
        case.check(&vec![bytemuck::cast_slice(&found).to_vec()])
    }

    #[test]
    fn a_wrong_value_is_named() {
        assert_eq!(verdict("//! expect out = i", [0.0, 1.0]), Ok(()));
        assert_eq!(verdict("//! expect out = i", [0.0, 2.0]), Err("out: 1 of 2 wrong: [1] is 2.0, not 1.0".into()));
        assert!(verdict("//! expect out = i", [-0.0, 1.0]).is_err());
        assert!(verdict("", [1.0, 0.0]).is_err(), "a buffer without an expectation must stay as it is");
    }

    #[test]
    fn a_tolerance_has_a_limit() {
        let within_two = |found| verdict("//! expect out within 2 ulp = 1, any", [found, 9.0]).is_ok();
        assert!(within_two(1.0 + 2.0 * f32::EPSILON));
        assert!(!within_two(1.0 + 3.0 * f32::EPSILON));
        assert!(!within_two(f32::NAN));
    }
}
