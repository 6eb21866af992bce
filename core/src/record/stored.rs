//! The records of the plain types. Stored binaries hold them, so never reorder or renumber one.

use alloc::vec::Vec;

use super::{Decode, Encode, record, stored_as, variants};
use crate::Result;
use crate::fallible::{try_collect, try_string, try_to_vec};
use crate::types::*;

variants!(AddressSpace { 0 => Global, 1 => Constant, 2 => Local });
variants!(Access { 0 => Read, 1 => Write, 2 => ReadWrite });
variants!(ImageKind { 0 => Line, 1 => LineArray, 2 => LineBuffer, 3 => Plane, 4 => PlaneArray, 5 => Volume });
variants!(ArgumentKind {
    0 => Value, 1 => Pointer(space), 2 => Image(kind, access), 3 => Sampler, 4 => Pipe(access), 5 => Queue
});
variants!(Segment { 0 => Code, 1 => Constants, 2 => Variables });
variants!(RelocationKind { 0 => Absolute64, 1 => AbsoluteLow32, 2 => AbsoluteHigh32, 3 => Relative32, 4 => RelativePage });

stored_as! {
    [] LanguageVersion: |version| u16::from_be_bytes([version.major, version.minor]),
        |both: u16| Ok(Self { major: (both >> 8) as u8, minor: both as u8 });
    [] DeviceData: |data| data.stored()?, |bytes: Vec<u8>| Ok(Self::Other(bytes));
}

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
record!(PtxData { entries, free_groups });
record!(PtxEntry { symbol, needs_disjoint, textures, multiples, derived; items_per_thread });
record!(FreeGroups { leading_dimension, dimensions, width });
variants!(Derived { 0 => BytesLeft(index), 1 => Reciprocal(index), 2 => SignedReciprocal(index), 3 => Arena });

/// The first release stored only the name of an entry, which cannot start with this byte.
const PTX_RECORD_MARK: u32 = 0;

fn ptx_data(bytes: &[u8]) -> Result<PtxData> {
    let mut rest = bytes;
    if u32::decode(&mut rest)? == PTX_RECORD_MARK {
        return PtxData::decode(&mut rest);
    }
    let entry = try_string(bytes).map(|symbol| PtxEntry { symbol, ..PtxEntry::default() });
    Ok(PtxData { entries: try_collect([entry])?, free_groups: None })
}

impl DeviceData {
    /// It is stored as bytes, and the program's [`Family`] says what they mean.
    fn stored(&self) -> Result<Vec<u8>> {
        match self {
            &Self::Cpu(CpuData { leading_dimension, dimensions_in_use, may_wait, stack_size }) => {
                let mut bytes = try_to_vec(&[leading_dimension, dimensions_in_use, may_wait.into()])?;
                stack_size.iter().try_for_each(|size| size.encode(&mut bytes)).map(|()| bytes)
            }
            Self::Gen(payload) => payload.encode(),
            Self::Ptx(data) => (PTX_RECORD_MARK, data).encoded(),
            Self::Other(bytes) => try_to_vec(bytes),
        }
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
                Self::Ptx => DeviceData::Ptx(ptx_data(bytes)?),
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
            Self::Cpu(cpu) => (cpu.architecture().name(), cpu.model, cpu.features.0),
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
            b"x86-64" | b"aarch64" => {
                let cpu = Cpu { model: "", features: CpuFeatures(level) };
                let model = Cpu::named(model).filter(|named| named.architecture() == cpu.architecture());
                let model = model.map_or(cpu.architecture().name(), |named| named.model);
                (cpu.architecture().name().as_bytes() == family).then_some(Self::Cpu(Cpu { model, ..cpu }))
            }
            b"gen" => Platform::named(model).map(Self::Gen),
            b"nvidia" => level.try_into().ok().map(|sm| Self::Nvidia { sm }),
            _ => None,
        };
        Ok(known.unwrap_or(Self::Other("a machine that this release does not know")))
    }
}
