//! The formulas that give a kernel file's values: C's operators over 128-bit integers and doubles.

use std::collections::HashMap;
use std::fmt;

use super::element::Element;

/// The value of a formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Real(f64),
    /// What the specification leaves open.
    Any,
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
            Self::Any => f64::NAN,
        }
    }

    fn integer(self) -> Result<i128, String> {
        match self {
            Self::Integer(value) => Ok(value),
            _ => Err(format!("{self} is not an integer")),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(out, "{value}"),
            Self::Real(value) => write!(out, "{value:?}"),
            Self::Any => write!(out, "any"),
        }
    }
}

#[derive(Debug)]
pub enum Formula {
    Constant(Number),
    Name(String),
    Index(String, Box<Formula>),
    /// A function or an operator.
    Call(String, Vec<Formula>),
}

/// Binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Parses formulas that are separated by commas.
pub fn parse_list(text: &str) -> Result<Vec<Formula>, String> {
    let mut parser = Parser { rest: text };
    let list = parser.list()?;
    parser.expect("").map(|()| list)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let text = self.rest;
        let decimal = text.starts_with(|first: char| first.is_ascii_digit()) && !text.starts_with("0x");
        let in_word = |&(at, letter): &(usize, char)| {
            letter.is_alphanumeric() || "_.".contains(letter) || decimal && letter == '-' && text[..at].ends_with('e')
        };
        let word = text.char_indices().take_while(in_word).map(|(_, letter)| letter.len_utf8()).sum();
        let operator = PRECEDENCE.into_iter().flatten().filter(|operator| text.starts_with(**operator));
        let operator = operator.map(|operator| operator.len()).max().unwrap_or(0);
        &text[..text.chars().next().map_or(0, char::len_utf8).max(word).max(operator)]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        self.take(token).then_some(()).ok_or_else(|| format!("unexpected `{}`", self.peek()))
    }

    fn list(&mut self) -> Result<Vec<Formula>, String> {
        let mut list = vec![self.conditional()?];
        while self.take(",") {
            list.push(self.conditional()?);
        }
        Ok(list)
    }

    fn conditional(&mut self) -> Result<Formula, String> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let chosen = self.enclosed(":")?;
        Ok(Formula::Call("?".into(), vec![condition, chosen, self.conditional()?]))
    }

    fn enclosed(&mut self, end: &str) -> Result<Formula, String> {
        let inner = self.conditional()?;
        self.expect(end).map(|()| inner)
    }

    fn binary(&mut self, level: usize) -> Result<Formula, String> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while operators.contains(&self.peek()) {
            left = Formula::Call(self.next().into(), vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Formula, String> {
        Ok(match self.next() {
            "(" => self.enclosed(")")?,
            operator @ ("-" | "~" | "!") => Formula::Call(operator.into(), vec![self.operand()?]),
            "any" => Formula::Constant(Number::Any),
            name if self.take("[") => Formula::Index(name.into(), Box::new(self.enclosed("]")?)),
            name if self.take("(") => {
                let operands = self.list()?;
                self.expect(")")?;
                Formula::Call(name.into(), operands)
            }
            word => {
                let integer = word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| i128::from_str_radix(hex, 16));
                let constant = integer.map(Number::Integer).or_else(|_| word.parse().map(Number::Real));
                constant.map_or_else(|_| Formula::Name(word.into()), Formula::Constant)
            }
        })
    }
}

/// What the names in a formula stand for.
#[derive(Default)]
pub struct Scope {
    pub arrays: HashMap<String, Vec<Number>>,
    variables: Vec<(String, Number)>,
}

impl Scope {
    /// `count` values from a list that is used over and over, with `i` as the index.
    pub fn values(&mut self, list: &[Formula], count: usize) -> Result<Vec<Number>, String> {
        if !count.is_multiple_of(list.len()) {
            return Err(format!("{} values do not fill {count} elements", list.len()));
        }
        (0..count)
            .map(|i| self.with("i", Number::Integer(i as i128), |scope| scope.value(&list[i % list.len()])))
            .collect()
    }

    fn with<T>(&mut self, name: &str, value: Number, body: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.push((name.into(), value));
        let result = body(self);
        self.variables.pop();
        result
    }

    fn element(&self, name: &str, index: i128) -> Result<Number, String> {
        let array = self.arrays.get(name).ok_or_else(|| format!("`{name}` is not defined"))?;
        let element = usize::try_from(index).ok().and_then(|index| array.get(index));
        element.copied().ok_or_else(|| format!("`{name}` has no element {index}"))
    }

    fn holds(&mut self, condition: &Formula) -> Result<bool, String> {
        Ok(self.value(condition)?.integer()? != 0)
    }

    fn value(&mut self, formula: &Formula) -> Result<Number, String> {
        match formula {
            Formula::Constant(number) => Ok(*number),
            Formula::Name(name) => match self.variables.iter().rfind(|(known, _)| known == name) {
                Some((_, number)) => Ok(*number),
                None => self.element(name, 0),
            },
            Formula::Index(name, index) => {
                let index = self.value(index)?.integer()?;
                self.element(name, index)
            }
            Formula::Call(name, operands) => self.call(name, operands),
        }
    }

    fn call(&mut self, name: &str, operands: &[Formula]) -> Result<Number, String> {
        match (name, operands) {
            ("?", [condition, yes, no]) => {
                self.holds(condition).and_then(|holds| self.value(if holds { yes } else { no }))
            }
            ("&&", [left, right]) => Ok(Number::Integer((self.holds(left)? && self.holds(right)?).into())),
            ("||", [left, right]) => Ok(Number::Integer((self.holds(left)? || self.holds(right)?).into())),
            ("sum", [Formula::Name(counter), count, term]) => {
                self.fold(counter, count, Number::Integer(0), |scope, total| binary("+", total, scope.value(term)?))
            }
            ("fold", [Formula::Name(counter), count, Formula::Name(state), start, step]) => {
                let start = self.value(start)?;
                self.fold(counter, count, start, |scope, value| scope.with(state, value, |scope| scope.value(step)))
            }
            (_, [operand]) => unary(name, self.value(operand)?),
            (_, [left, right]) => binary(name, self.value(left)?, self.value(right)?),
            _ => Err(format!("`{name}` does not take {} operands", operands.len())),
        }
    }

    fn fold(
        &mut self,
        counter: &str,
        count: &Formula,
        start: Number,
        step: impl Fn(&mut Self, Number) -> Result<Number, String>,
    ) -> Result<Number, String> {
        let count = self.value(count)?.integer()?;
        (0..count).try_fold(start, |value, k| self.with(counter, Number::Integer(k), |scope| step(scope, value)))
    }
}

fn unary(name: &str, operand: Number) -> Result<Number, String> {
    let real: fn(f64) -> f64 = match (name, operand) {
        ("-", Number::Integer(value)) => return Ok(Number::Integer(-value)),
        ("abs", Number::Integer(value)) => return Ok(Number::Integer(value.abs())),
        ("~", _) => return Ok(Number::Integer(!operand.integer()?)),
        ("!", _) => return Ok(Number::Integer((operand.integer()? == 0).into())),
        ("-", _) => |value| -value,
        ("abs", _) => f64::abs,
        ("floor", _) => f64::floor,
        ("ceil", _) => f64::ceil,
        ("rint", _) => f64::round_ties_even,
        ("sqrt", _) => f64::sqrt,
        ("sin", _) => f64::sin,
        ("cos", _) => f64::cos,
        ("exp", _) => f64::exp,
        ("log", _) => f64::ln,
        _ => return Ok(name.parse::<Element>().map_err(|_| format!("no function `{name}`"))?.convert(operand)),
    };
    Ok(Number::Real(real(operand.real())))
}

fn binary(name: &str, left: Number, right: Number) -> Result<Number, String> {
    let integers = left.integer().and_then(|left| Ok((left, right.integer()?)));
    let (x, y) = (left.real(), right.real());
    let order = integers.as_ref().map_or(x.partial_cmp(&y), |(left, right)| Some(left.cmp(right)));
    let truth = |test: fn(std::cmp::Ordering) -> bool| Ok(Number::Integer(order.is_some_and(test).into()));
    let (integer, real): (fn(i128, i128) -> Option<i128>, _) = match name {
        "==" => return truth(|order| order.is_eq()),
        "!=" => return unary("!", truth(|order| order.is_eq())?),
        "<" => return truth(|order| order.is_lt()),
        "<=" => return truth(|order| order.is_le()),
        ">" => return truth(|order| order.is_gt()),
        ">=" => return truth(|order| order.is_ge()),
        "pow" => return Ok(Number::Real(x.powf(y))),
        "min" => (|a, b| Some(a.min(b)), Some(x.min(y))),
        "max" => (|a, b| Some(a.max(b)), Some(x.max(y))),
        "+" => (i128::checked_add, Some(x + y)),
        "-" => (i128::checked_sub, Some(x - y)),
        // The low bits of a product of two `ulong`s are still right.
        "*" => (|a, b| Some(a.wrapping_mul(b)), Some(x * y)),
        "/" => (i128::checked_div, Some(x / y)),
        "%" => (i128::checked_rem, Some(x % y)),
        "&" => (|a, b| Some(a & b), None),
        "|" => (|a, b| Some(a | b), None),
        "^" => (|a, b| Some(a ^ b), None),
        "<<" => (|a, b| a.checked_shl(b.try_into().ok()?), None),
        ">>" => (|a, b| a.checked_shr(b.try_into().ok()?), None),
        _ => return Err(format!("no function `{name}`")),
    };
    match integers {
        Ok((left, right)) => integer(left, right).map(Number::Integer),
        Err(_) => real.map(Number::Real),
    }
    .ok_or_else(|| format!("{left} {name} {right} has no value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, count: usize) -> Result<String, String> {
        let values = Scope::default().values(&parse_list(text)?, count)?;
        Ok(values.iter().map(Number::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn formulas_follow_c() {
        assert_eq!(values("1 + 2 * 3 << 1, -7 / 2, -7 % 2, 1 | 2 == 2, 0 ? 1 : 0 ? 2 : 3", 5).unwrap(), "14 -3 -1 1 3");
        assert_eq!(values("char(200), uint(-1), int(-2.9), 1e-1 * 5, 0x1e-1", 5).unwrap(), "-56 4294967295 -2 0.5 29");
        assert_eq!(values("sum(k, i, k), fold(k, i, p, 1, p * 2)", 4).unwrap(), "0 2 1 8");
    }

    #[test]
    fn a_faulty_formula_has_no_value() {
        for text in ["1 +", "(1", "1 2", "1 / 0", "unknown", "unknown(1)", "1.5 & 1", "1, 2"] {
            assert!(values(text, 3).is_err(), "{text}");
        }
    }
}
