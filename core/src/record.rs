//! The encoding that the container's metadata and the worker's messages share.
//!
//! Numbers are LEB128. Bytes, text and lists are a count and then the items. A record is its size in bytes and then its
//! fields; a reader skips what follows the fields that it knows, so a later release can append some.

use alloc::{borrow::Cow, string::String, vec::Vec};

use crate::fallible::{TryGrow, try_collect, try_string, try_to_vec};
use crate::types::*;
use crate::{Error, Result};

pub(crate) const UNKNOWN_VARIANT: Error = Error::Unsupported("a record has a value from a later release");
const CUT_SHORT: Error = Error::Malformed("a record is cut short");
const TOO_LARGE: Error = Error::Malformed("a record has a number that is too large");

pub(crate) trait Encode {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()>;

    fn encoded(&self) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        self.encode(&mut out)?;
        Ok(out)
    }
}

pub(crate) trait Decode<'a>: Sized {
    /// Takes one value off the front of `input`.
    fn decode(input: &mut &'a [u8]) -> Result<Self>;
}

/// Makes a record of a structure's fields, in the order given. Any others take their default, as do those after
/// a semicolon when a record from an earlier release ends before them.
macro_rules! record {
    ($name:ident $(<$life:lifetime>)? { $($field:ident),+ $(; $later:ident)* $(, ..$rest:expr)? }) => {
        impl<'a> $crate::record::Encode for $name $(<$life>)? {
            fn encode(&self, out: &mut alloc::vec::Vec<u8>) -> $crate::Result<()> {
                let mut body = alloc::vec::Vec::new();
                $($crate::record::Encode::encode(&self.$field, &mut body)?;)+
                $($crate::record::Encode::encode(&self.$later, &mut body)?;)*
                $crate::record::Encode::encode(&body, out)
            }
        }

        impl<'a> $crate::record::Decode<'a> for $name $(<$life>)? {
            fn decode(input: &mut &'a [u8]) -> $crate::Result<Self> {
                let mut body: &'a [u8] = $crate::record::Decode::decode(input)?;
                Ok(Self {
                    $($field: $crate::record::Decode::decode(&mut body)?,)+
                    $($later: if body.is_empty() { Default::default() } else { $crate::record::Decode::decode(&mut body)? },)*
                    $(..$rest)?
                })
            }
        }
    };
}

/// Encodes an enum as the given number and then the variant's fields.
macro_rules! variants {
    ($name:ident { $($tag:literal => $variant:ident $(($($field:ident),+))?),+ }) => {
        impl $crate::record::Encode for $name {
            fn encode(&self, out: &mut alloc::vec::Vec<u8>) -> $crate::Result<()> {
                match self {
                    $(Self::$variant $(($($field),+))? => {
                        <u32 as $crate::record::Encode>::encode(&$tag, out)?;
                        $($($crate::record::Encode::encode($field, out)?;)+)?
                    })+
                }
                Ok(())
            }
        }

        impl $crate::record::Decode<'_> for $name {
            fn decode(input: &mut &[u8]) -> $crate::Result<Self> {
                match <u32 as $crate::record::Decode>::decode(input)? {
                    $($tag => {
                        $($(let $field = $crate::record::Decode::decode(input)?;)+)?
                        Ok(Self::$variant $(($($field),+))?)
                    })+
                    _ => Err($crate::record::UNKNOWN_VARIANT),
                }
            }
        }
    };
}

pub(crate) use {record, variants};

impl Encode for u128 {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let mut rest = *self;
        while rest >= 0x80 {
            out.try_push(rest as u8 | 0x80)?;
            rest >>= 7;
        }
        out.try_push(rest as u8)
    }
}

impl Decode<'_> for u128 {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        let mut value = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte = *input.split_off_first().ok_or(CUT_SHORT)?;
            let digit = Self::from(byte & 0x7f);
            if digit << shift >> shift != digit {
                break;
            }
            value |= digit << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(TOO_LARGE)
    }
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl Encode for $number {
            fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
                (*self as u128).encode(out)
            }
        }

        impl Decode<'_> for $number {
            fn decode(input: &mut &[u8]) -> Result<Self> {
                u128::decode(input)?.try_into().map_err(|_| TOO_LARGE)
            }
        }
    )+};
}

// Not `u8`: a list of bytes is stored as it is.
numbers!(u16, u32, u64, usize);

impl Encode for i64 {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.cast_unsigned().encode(out)
    }
}

impl Decode<'_> for i64 {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(u64::decode(input)?.cast_signed())
    }
}

impl Encode for bool {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        out.try_push(u8::from(*self))
    }
}

impl Decode<'_> for bool {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(u32::decode(input)? != 0)
    }
}

impl Encode for [u8] {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.len().encode(out)?;
        out.try_extend(self)
    }
}

impl<'a> Decode<'a> for &'a [u8] {
    fn decode(input: &mut &'a [u8]) -> Result<Self> {
        let length = usize::decode(input)?;
        input.split_off(..length).ok_or(CUT_SHORT)
    }
}

impl Encode for Vec<u8> {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_slice().encode(out)
    }
}

impl Decode<'_> for Vec<u8> {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        try_to_vec(<&[u8]>::decode(input)?)
    }
}

impl Encode for String {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_bytes().encode(out)
    }
}

impl Decode<'_> for String {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        try_string(<&[u8]>::decode(input)?)
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.len().encode(out)?;
        self.iter().try_for_each(|item| item.encode(out))
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_slice().encode(out)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn decode(input: &mut &'a [u8]) -> Result<Self> {
        let count = usize::decode(input)?;
        if count > input.len() {
            return Err(CUT_SHORT);
        }
        try_collect((0..count).map(|_| T::decode(input)))
    }
}

impl Encode for [u32; 3] {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.iter().try_for_each(|item| item.encode(out))
    }
}

impl Decode<'_> for [u32; 3] {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok([u32::decode(input)?, u32::decode(input)?, u32::decode(input)?])
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.is_some().encode(out)?;
        self.iter().try_for_each(|value| value.encode(out))
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    fn decode(input: &mut &'a [u8]) -> Result<Self> {
        bool::decode(input)?.then(|| T::decode(input)).transpose()
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.0.encode(out)?;
        self.1.encode(out)
    }
}

impl<'a, A: Decode<'a>, B: Decode<'a>> Decode<'a> for (A, B) {
    fn decode(input: &mut &'a [u8]) -> Result<Self> {
        Ok((A::decode(input)?, B::decode(input)?))
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        T::encode(self, out)
    }
}

impl<T: Encode + Clone> Encode for Cow<'_, T> {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        T::encode(self, out)
    }
}

impl<'a, T: Decode<'a> + Clone> Decode<'a> for Cow<'_, T> {
    fn decode(input: &mut &'a [u8]) -> Result<Self> {
        T::decode(input).map(Cow::Owned)
    }
}

// Stored binaries hold everything below. Never reorder or renumber it.

variants!(AddressSpace { 0 => Global, 1 => Constant, 2 => Local });
variants!(Access { 0 => Read, 1 => Write, 2 => ReadWrite });
variants!(ImageKind { 0 => Line, 1 => LineArray, 2 => LineBuffer, 3 => Plane, 4 => PlaneArray, 5 => Volume });
variants!(ArgumentKind {
    0 => Value, 1 => Pointer(space), 2 => Image(kind, access), 3 => Sampler, 4 => Pipe(access), 5 => Queue
});
variants!(Segment { 0 => Code, 1 => Constants, 2 => Variables });
variants!(RelocationKind { 0 => Absolute64, 1 => AbsoluteLow32, 2 => AbsoluteHigh32, 3 => Relative32 });

record!(Qualifiers { is_const, is_restrict, is_volatile });
record!(Argument { kind, offset, size, name, type_name, qualifiers });
record!(KernelSignature {
    name,
    arguments,
    attributes,
    required_group_size,
    required_sub_group_size,
    uniform_groups,
    has_argument_info,
    is_block;
    required_sub_group_count;
    size_limits
});
record!(Relocation { segment, offset, kind, target, addend });
record!(KernelCode {
    name,
    entry,
    lanes,
    sub_group_size,
    local_size,
    private_size,
    arena_fixed,
    arena_per_slice,
    has_barriers,
    prints,
    enqueues,
    device_data;
    fitting
});
record!(Fitting { milliseconds, sees_groups, counts });

/// Device data is stored as bytes, and the program's [`Family`] says what they mean.
impl Encode for DeviceData {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            &Self::Cpu(CpuData { leading_dimension, dimensions_in_use, may_wait, stack_size }) => {
                let mut bytes = try_to_vec(&[leading_dimension, dimensions_in_use, may_wait.into()])?;
                stack_size.iter().try_for_each(|size| size.encode(&mut bytes))?;
                bytes.encode(out)
            }
            Self::Gen(payload) => payload.encode()?.encode(out),
            Self::Ptx(name) => name.encode(out),
            Self::Other(bytes) => bytes.encode(out),
        }
    }
}

impl Decode<'_> for DeviceData {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        Vec::decode(input).map(Self::Other)
    }
}

/// A kind of [`DeviceData`].
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Cpu,
    Gen,
    Ptx,
}

impl Family {
    /// Gives the device data of kernels that have just been decoded its type.
    pub fn interpret(self, kernels: &mut [KernelCode]) -> Result<()> {
        for KernelCode { device_data, lanes, .. } in kernels {
            let DeviceData::Other(bytes) = device_data else { continue };
            *device_data = match self {
                Self::Cpu => {
                    // Earlier releases stored fewer of these.
                    let [leading_dimension, dimensions_in_use, wait] = [0, 1, 2].map(|at| *bytes.get(at).unwrap_or(&0));
                    let stack_size = bytes.get(3..).and_then(|mut rest| u32::decode(&mut rest).ok());
                    DeviceData::Cpu(CpuData { leading_dimension, dimensions_in_use, may_wait: wait != 0, stack_size })
                }
                Self::Gen => DeviceData::Gen(payload::Payload::decode(bytes, *lanes)?),
                Self::Ptx => DeviceData::Ptx(try_string(bytes)?),
            };
        }
        Ok(())
    }
}

/// A machine in a form that any release can read, whether or not it knows the machine.
struct StoredMachine<'a> {
    family: &'a [u8],
    model: &'a [u8],
    /// A CPU's features or an NVIDIA GPU's compute capability.
    level: u64,
}

record!(StoredMachine<'a> { family, model, level });

impl Encode for Machine {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let (family, model, level) = match *self {
            Self::Cpu(cpu) => ("x86-64", cpu.model, cpu.features.0),
            Self::Gen(platform) => ("gen", platform.name, 0),
            Self::Nvidia { sm } => ("nvidia", "", sm.into()),
            Self::Other(name) => ("other", name, 0),
        };
        StoredMachine { family: family.as_bytes(), model: model.as_bytes(), level }.encode(out)
    }
}

impl Decode<'_> for Machine {
    fn decode(input: &mut &[u8]) -> Result<Self> {
        let StoredMachine { family, model, level } = StoredMachine::decode(input)?;
        let model = str::from_utf8(model).unwrap_or_default();
        let known = match family {
            b"x86-64" => {
                let model = Cpu::named(model).map_or("x86-64", |cpu| cpu.model);
                Some(Self::Cpu(Cpu { model, features: CpuFeatures(level) }))
            }
            b"gen" => Platform::named(model).map(Self::Gen),
            b"nvidia" => level.try_into().ok().map(|sm| Self::Nvidia { sm }),
            _ => None,
        };
        Ok(known.unwrap_or(Self::Other("a machine that this release does not know")))
    }
}
