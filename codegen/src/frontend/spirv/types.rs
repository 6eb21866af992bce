//! Type declarations.

use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use super::stream::Id;
use super::{Reader, ensure, unsupported};
use crate::ir::{Type, TypeKind, space};
use crate::{Error, Result};

/// In bits. The code for a product grows with the square of the width.
const WIDEST_INTEGER: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub dimensions: u32,
    pub is_buffer: bool,
    pub is_array: bool,
    pub is_depth: bool,
    pub access: AccessQualifier,
}

impl Image {
    /// OpenCL C's name for the type, without its `_t`.
    pub fn stem(self) -> String {
        let suffixes = [(self.is_buffer, "_buffer"), (self.is_array, "_array"), (self.is_depth, "_depth")];
        let suffix: String = suffixes.iter().filter(|entry| entry.0).map(|entry| entry.1).collect();
        format!("image{}d{suffix}", self.dimensions)
    }
}

/// What an LLVM type does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// A pointer to this type, which is unknown while the pointer is only declared forward.
    Pointer(Option<Id>),
    Image(Image),
    /// A structure of the image and the sampler.
    SampledImage(Image),
    Sampler,
    Pipe(AccessQualifier),
    Queue,
    Event,
    DeviceEvent,
    ReserveId,
}

#[derive(Clone, Copy)]
pub struct TypeInfo {
    pub llvm: Type,
    pub shape: Shape,
}

impl TypeInfo {
    /// The LLVM type, if values can have it.
    pub fn data(self) -> Result<Type> {
        data_type(self.llvm)
    }
}

pub fn data_type(ty: Type) -> Result<Type> {
    ensure(!ty.is_void() && ty.kind() != TypeKind::LLVMFunctionTypeKind, "no value can have this type")?;
    Ok(ty)
}

pub fn address_space(storage: StorageClass) -> Result<u32> {
    Ok(match storage {
        StorageClass::Function | StorageClass::Input => space::PRIVATE,
        StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA => space::GLOBAL,
        StorageClass::UniformConstant => space::CONSTANT,
        StorageClass::Workgroup => space::LOCAL,
        StorageClass::Generic => space::GENERIC,
        _ => return Err(format!("kernels have no storage class {storage:?}").into()),
    })
}

impl Reader<'_> {
    pub(super) fn type_with_id(&self, id: Id) -> Result<TypeInfo> {
        self.types.get(&id).copied().ok_or_else(|| format!("%{id} is not a type that is defined here").into())
    }

    pub(super) fn type_info(&self) -> Result<TypeInfo> {
        self.type_with_id(self.operands.word()?)
    }

    pub(super) fn pointee(&self, pointer: TypeInfo) -> Result<TypeInfo> {
        match pointer.shape {
            Shape::Pointer(Some(pointee)) => self.type_with_id(pointee),
            _ => Err(Error::new("a pointer is needed")),
        }
    }

    pub(super) fn declare_type(&mut self, op: Op) -> Result<()> {
        let id = self.operands.word()?;
        let ty = match self.pointer_like_type(op)? {
            Some((space, shape)) => TypeInfo { llvm: self.context.pointer(space), shape },
            None if op == Op::TypeSampledImage => {
                let Shape::Image(image) = self.type_info()?.shape else { return Err(Error::new("an image is needed")) };
                let parts = [space::GLOBAL, space::CONSTANT].map(|space| self.context.pointer(space));
                TypeInfo { llvm: self.context.structure(&parts, false), shape: Shape::SampledImage(image) }
            }
            None => TypeInfo { llvm: self.plain_type(op, id)?, shape: Shape::Plain },
        };
        let is_forward = |earlier: TypeInfo| earlier.shape == Shape::Pointer(None) && earlier.llvm == ty.llvm;
        ensure(self.types.insert(id, ty).is_none_or(is_forward), "the type is defined twice")
    }

    fn plain_type(&self, op: Op, id: Id) -> Result<Type> {
        let members = || -> Result<Vec<Type>> {
            self.operands.rest().iter().map(|&member| self.type_with_id(member)?.data()).collect()
        };
        Ok(match op {
            Op::TypeVoid => self.context.void(),
            Op::TypeBool => self.context.int(1),
            Op::TypeInt | Op::TypeFloat => match (op, self.operands.word()?) {
                (Op::TypeInt, bits @ 1..=WIDEST_INTEGER) => self.context.int(bits),
                (Op::TypeFloat, 16) if self.operands.is_empty() => self.context.half(),
                (Op::TypeFloat, 32) => self.context.float(),
                (Op::TypeFloat, 64) => self.context.double(),
                (_, bits) => return Err(format!("this type of {bits} bits is not supported").into()),
            },
            Op::TypeVector => {
                let (element, lanes) = (self.type_info()?.llvm, self.operands.word()?);
                ensure(element.is_int() || element.is_float(), "a vector holds numbers or booleans")?;
                ensure(matches!(lanes, 2 | 3 | 4 | 8 | 16), "a vector has 2, 3, 4, 8 or 16 components")?;
                element.vector(lanes)
            }
            Op::TypeArray => {
                let (element, length) = (self.type_info()?.data()?, self.known_integer()?);
                let size = self.module.size_of(element).max(1).saturating_mul(length);
                ensure(size <= u64::from(u32::MAX), "the array takes more than 4 GiB")?;
                element.array(length)
            }
            Op::TypeStruct => self.context.structure(&members()?, self.preamble.has(id, Decoration::CPacked)),
            Op::TypeOpaque => self.context.structure(&[], false),
            Op::TypeFunction => {
                let result = self.type_info()?.llvm;
                (if result.is_void() { result } else { data_type(result)? }).function(&members()?)
            }
            _ => return unsupported(),
        })
    }

    /// The address space and shape of a type that is an LLVM pointer.
    fn pointer_like_type(&self, op: Op) -> Result<Option<(u32, Shape)>> {
        let storage = || address_space(self.operands.choice(StorageClass::from_u32)?);
        Ok(Some(match op {
            Op::TypePointer => (storage()?, Shape::Pointer(Some(self.operands.word()?))),
            Op::TypeForwardPointer => (storage()?, Shape::Pointer(None)),
            Op::TypeImage => (space::GLOBAL, Shape::Image(self.image_type()?)),
            Op::TypePipe => (space::GLOBAL, Shape::Pipe(self.operands.choice(AccessQualifier::from_u32)?)),
            Op::TypeSampler => (space::CONSTANT, Shape::Sampler),
            Op::TypeQueue => (space::PRIVATE, Shape::Queue),
            Op::TypeEvent => (space::PRIVATE, Shape::Event),
            Op::TypeDeviceEvent => (space::PRIVATE, Shape::DeviceEvent),
            Op::TypeReserveId => (space::PRIVATE, Shape::ReserveId),
            _ => return Ok(None),
        }))
    }

    fn image_type(&self) -> Result<Image> {
        let word = || self.operands.word();
        let (_sampled_type, dim) = (word()?, self.operands.choice(Dim::from_u32)?);
        let (depth, arrayed, multisampled, _sampled, _format) = (word()?, word()?, word()?, word()?, word()?);
        ensure(multisampled == 0, "multisampled images are not supported")?;
        let access = self.operands.optional().and_then(AccessQualifier::from_u32).unwrap_or(AccessQualifier::ReadOnly);
        let (is_array, is_depth) = (arrayed == 1, depth == 1);
        let dimensions = match dim {
            Dim::Dim2D => 2,
            Dim::Dim1D if !is_depth => 1,
            Dim::DimBuffer if !is_depth && !is_array => 1,
            Dim::Dim3D if !is_depth && !is_array => 3,
            _ => return Err(Error::new("OpenCL has no such image type")),
        };
        Ok(Image { dimensions, is_buffer: dim == Dim::DimBuffer, is_array, is_depth, access })
    }
}
