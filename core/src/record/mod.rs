//! The encoding that the container's metadata and the worker's messages share.
//!
//! Numbers are LEB128. Bytes, text and lists are a count and then the items. A record is its size in bytes and then its
//! fields; a reader skips what follows the fields that it knows, so a later release can append some.

mod stored;

use alloc::{borrow::Cow, string::String, vec::Vec};

pub(crate) use stored::Family;

use crate::fallible::{TryGrow, try_collect, try_string, try_to_vec};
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

/// Stores a type, which follows its parameters, as another: with the conversion there, and that back.
macro_rules! stored_as {
    ($([$($parameter:ident)?] $type:ty: |$value:ident| $stored:expr, |$read:ident: $from:ty| $back:expr;)*) => {$(
        impl<$($parameter: Encode + Clone)?> Encode for $type {
            fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
                let $value = self;
                $stored.encode(out)
            }
        }

        impl<'a, $($parameter: Decode<'a> + Clone)?> Decode<'a> for $type {
            fn decode(input: &mut &'a [u8]) -> Result<Self> {
                <$from>::decode(input).and_then(|$read| $back)
            }
        }
    )*};
}

use stored_as;

stored_as! {
    [] i64: |number| number.cast_unsigned(), |bits: u64| Ok(bits.cast_signed());
    [] bool: |flag| u32::from(*flag), |number: u32| Ok(number != 0);
    [] Vec<u8>: |bytes| bytes.as_slice(), |bytes: &[u8]| try_to_vec(bytes);
    [] String: |text| text.as_bytes(), |bytes: &[u8]| try_string(bytes);
    [] [u32; 3]: |size| (size[0], (size[1], size[2])), |size: (u32, (u32, u32))| Ok([size.0, size.1.0, size.1.1]);
    [T] Cow<'_, T>: |value| **value, |value: T| Ok(Cow::Owned(value));
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        T::encode(self, out)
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
