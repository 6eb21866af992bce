//! Reads the Itanium-mangled names of built-ins, both today's and those of SPIR 1.2.

use std::fmt;

use crate::ir::space;

/// A scalar type, or what stands in a vector or behind a pointer. Numbers carry their width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
    Image {
        dimensions: u32,
        is_array: bool,
    },
    Sampler,
    /// `void`, `bool`, an enumeration or an opaque type.
    Other,
}

pub const HALF: Element = Element::Float(16);
pub const FLOAT: Element = Element::Float(32);
pub const INT: Element = Element::Signed(32);
pub const UINT: Element = Element::Unsigned(32);
pub const ULONG: Element = Element::Unsigned(64);

impl Element {
    /// The width of a number; 0 for anything else.
    pub fn bits(self) -> u32 {
        match self {
            Element::Signed(bits) | Element::Unsigned(bits) | Element::Float(bits) => bits,
            _ => 0,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Element::Signed(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Element::Signed(_) | Element::Unsigned(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Element::Float(_))
    }

    /// The same kind of number at another width.
    pub fn with_bits(self, bits: u32) -> Element {
        match self {
            Element::Signed(_) => Element::Signed(bits),
            Element::Float(_) => Element::Float(bits),
            _ => Element::Unsigned(bits),
        }
    }

    /// The number type that OpenCL C calls `name`.
    pub fn named(name: &str) -> Option<Element> {
        NUMBERS.iter().find(|number| number.name == name).map(|number| number.element)
    }
}

struct Number {
    code: &'static str,
    name: &'static str,
    element: Element,
}

const NUMBERS: [Number; 14] = [
    Number { code: "c", name: "char", element: Element::Signed(8) },
    Number { code: "h", name: "uchar", element: Element::Unsigned(8) },
    Number { code: "s", name: "short", element: Element::Signed(16) },
    Number { code: "t", name: "ushort", element: Element::Unsigned(16) },
    Number { code: "i", name: "int", element: INT },
    Number { code: "j", name: "uint", element: UINT },
    Number { code: "l", name: "long", element: Element::Signed(64) },
    Number { code: "m", name: "ulong", element: ULONG },
    Number { code: "Dh", name: "half", element: HALF },
    Number { code: "f", name: "float", element: FLOAT },
    Number { code: "d", name: "double", element: Element::Float(64) },
    Number { code: "a", name: "char", element: Element::Signed(8) },
    Number { code: "x", name: "long", element: Element::Signed(64) },
    Number { code: "y", name: "ulong", element: ULONG },
];

/// A parameter's type, without its qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub element: Element,
    /// 1 for a scalar.
    pub lanes: u32,
    /// For a pointer, its address space; the other fields then describe what it points to.
    pub space: Option<u32>,
}

impl Parameter {
    pub const fn scalar(element: Element) -> Parameter {
        Parameter { element, lanes: 1, space: None }
    }
}

/// A function's name and parameter types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    /// Absent where the name is not mangled.
    pub parameters: Option<Vec<Parameter>>,
}

impl Signature {
    /// Reads a symbol. One that is not a mangled name is taken as a plain one.
    pub fn demangle(symbol: &str) -> Signature {
        let mangled = || {
            let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, seen: Vec::new(), depth: 0 };
            let name = parser.identifier()?.to_owned();
            let mut parameters = Vec::new();
            while !matches!(parser.rest, "" | "v" | "z") {
                parameters.push(parser.parameter()?);
            }
            Some(Signature { name, parameters: Some(parameters) })
        };
        mangled().unwrap_or_else(|| Signature { name: symbol.to_owned(), parameters: None })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |parameter: &Parameter| {
            let name = match parameter.element {
                Element::Image { .. } => "image",
                Element::Sampler => "sampler_t",
                element => NUMBERS.iter().find(|number| number.element == element).map_or("?", |number| number.name),
            };
            let lanes = if parameter.lanes > 1 { parameter.lanes.to_string() } else { String::new() };
            format!("{name}{lanes}{}", if parameter.space.is_some() { " *" } else { "" })
        };
        match &self.parameters {
            Some(list) => write!(formatter, "{}({})", self.name, list.iter().map(spell).collect::<Vec<_>>().join(", ")),
            None => formatter.write_str(&self.name),
        }
    }
}

/// No built-in nests its types nearly this deep.
const MAX_DEPTH: u32 = 8;

struct Parser<'a> {
    rest: &'a str,
    /// The types that a substitution may refer to.
    seen: Vec<Parameter>,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<u32> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        digits.parse().ok()
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        let (name, rest) = self.rest.split_at_checked(length as usize)?;
        self.rest = rest;
        Some(name)
    }

    fn remember(&mut self, parameter: Parameter) -> Parameter {
        self.seen.push(parameter);
        parameter
    }

    fn nested(&mut self) -> Option<Parameter> {
        self.depth += 1;
        let inner = if self.depth < MAX_DEPTH { self.parameter() } else { None };
        self.depth -= 1;
        inner
    }

    fn parameter(&mut self) -> Option<Parameter> {
        if let Some(number) = NUMBERS.iter().find(|number| self.eat(number.code)) {
            return Some(Parameter::scalar(number.element));
        }
        if self.eat("v") || self.eat("b") {
            return Some(Parameter::scalar(Element::Other));
        }
        if self.eat("S") {
            return self.substitution();
        }
        let parameter = if self.eat("P") {
            self.pointer()?
        } else if self.eat("U7_Atomic") {
            self.nested()?
        } else if self.eat("Dv") {
            let lanes = self.number().filter(|_| self.eat("_"))?;
            Parameter { lanes, ..self.nested()? }
        } else {
            Parameter::scalar(opaque_type(self.identifier()?))
        };
        Some(self.remember(parameter))
    }

    /// SPIR 1.2 puts `const` and `volatile` before the address space, and clang puts them after it.
    fn pointer(&mut self) -> Option<Parameter> {
        let (start, mut address_space) = (self.rest, space::PRIVATE);
        loop {
            if self.eat("U3AS") {
                address_space = self.rest.chars().next()?.to_digit(10)?;
                self.rest = &self.rest[1..];
            } else if !(self.eat("K") || self.eat("V") || self.eat("r")) {
                break;
            }
        }
        let is_qualified = self.rest != start;
        let pointee = self.nested()?;
        if is_qualified {
            self.remember(pointee);
        }
        Some(Parameter { space: Some(address_space), ..pointee })
    }

    /// Producers disagree on how many entries a qualified pointer adds. Only enumerations are ever referred to after
    /// one, so an index past the end stands for such a type.
    fn substitution(&mut self) -> Option<Parameter> {
        let (digits, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        let index = if digits.is_empty() { 0 } else { usize::from_str_radix(digits, 36).ok()?.checked_add(1)? };
        Some(self.seen.get(index).copied().unwrap_or(Parameter::scalar(Element::Other)))
    }
}

fn opaque_type(name: &str) -> Element {
    match name.strip_prefix("ocl_image").map(str::as_bytes) {
        Some([digit @ b'1'..=b'3', ..]) => {
            Element::Image { dimensions: u32::from(digit - b'0'), is_array: name.contains("array") }
        }
        _ if name == "ocl_sampler" => Element::Sampler,
        _ => Element::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_from_clang_and_from_spir() {
        for (symbol, expected) in [
            ("_Z12get_work_dimv", "get_work_dim()"),
            ("_Z5fractDv4_fPU3AS4S_", "fract(float4, float4 *)"),
            ("_Z6selectDv2_dS_Dv2_m", "select(double2, double2, ulong2)"),
            ("_Z6vload4mPU3AS1Kf", "vload4(ulong, float *)"),
            ("_Z6vload4mPKU3AS1f", "vload4(ulong, float *)"),
            ("_Z16atomic_fetch_addPU3AS3VU7_Atomicff", "atomic_fetch_add(float *, float)"),
            ("_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i", "read_imagef(image, sampler_t, int2)"),
            ("_Z17wait_group_eventsiPU3AS49ocl_event", "wait_group_events(int, ? *)"),
            ("printf", "printf"),
            ("_Z99short", "_Z99short"),
            ("_Z1fPPPPPPPPPPPPi", "_Z1fPPPPPPPPPPPPi"),
        ] {
            assert_eq!(Signature::demangle(symbol).to_string(), expected);
        }
    }

    #[test]
    fn reads_both_spellings_of_an_image_array() {
        assert_eq!(opaque_type("ocl_image1darray"), Element::Image { dimensions: 1, is_array: true });
        assert_eq!(opaque_type("ocl_image2d_array_depth_rw"), Element::Image { dimensions: 2, is_array: true });
    }
}
