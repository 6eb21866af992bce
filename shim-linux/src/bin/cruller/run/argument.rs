//! From the words of the command line to a kernel's arguments, and from its results back to files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cruller_core::program::{AddressSpace, Argument, ArgumentKind, ImageKind, KernelSignature};
use opencl_sys::*;

use super::{
    array::Array,
    file::{self, FileKind},
    picture,
    scalar::{FLOAT, Scalar, Type, UCHAR, USHORT},
};
use crate::{
    cl::{Session, Value},
    failure::{Failure, InFile, Result},
    inspect::kind_name,
};

/// An argument as the command line gives it.
pub enum Given {
    Ready(Value),
    Sampler { normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode },
    Memory(Memory),
}

/// A buffer or an image.
pub struct Memory {
    /// The dimensions of an image.
    image: Option<usize>,
    /// Its extent in elements or pixels, outermost first; `None` for one for each work-item.
    shape: Option<Vec<usize>>,
    element: Type,
    input: Option<Array>,
    output: Option<PathBuf>,
    /// Whether it came from a picture of 16 bits.
    is_deep: bool,
    /// Whether it is a new image for a picture, of no named type.
    takes_levels: bool,
}

/// An argument on the device.
pub struct Bound {
    pub value: Value,
    result: Option<(PathBuf, Array, Option<[usize; 3]>)>,
}

/// Names an argument for a message.
pub fn describe(kernel: &KernelSignature, index: usize) -> String {
    let Argument { kind, type_name, name, .. } = &kernel.arguments[index];
    format!(
        "argument {} ({})",
        index + 1,
        format!("{}: {type_name} {name}", kind_name(*kind)).trim_end_matches([':', ' '])
    )
}

impl Given {
    pub fn parse(text: &str, parameter: &Argument) -> Result<Self> {
        let declared = Type::named(&parameter.type_name);
        match parameter.kind {
            ArgumentKind::Value => value(text, declared, parameter.size as usize).map(Self::Ready),
            ArgumentKind::Pointer(AddressSpace::Local) => {
                let size = text.strip_prefix("local:").and_then(|size| size.parse().ok());
                size.map(|size| Self::Ready(Value::Local(size))).ok_or(Failure::usage("expected local:BYTES"))
            }
            ArgumentKind::Pointer(_) => Memory::parse(text, declared, None).map(Self::Memory),
            ArgumentKind::Image(ImageKind::Plane, _) => Memory::parse(text, None, Some(2)).map(Self::Memory),
            ArgumentKind::Image(ImageKind::Volume, _) => Memory::parse(text, None, Some(3)).map(Self::Memory),
            ArgumentKind::Sampler => sampler(text),
            _ => Err("`cruller run` has no way to give an argument of this kind".into()),
        }
    }

    /// The range with one work-item for each element.
    pub fn range(&self) -> Option<Vec<usize>> {
        let Self::Memory(Memory { shape: Some(shape), .. }) = self else { return None };
        Some(shape.iter().rev().copied().collect())
    }

    /// The type of a channel in the pictures that are saved, if this argument makes them deeper than 8 bits.
    pub fn levels(&self) -> Option<Scalar> {
        matches!(self, Self::Memory(Memory { is_deep: true, .. })).then_some(USHORT)
    }

    pub fn output(&self) -> Option<&Path> {
        if let Self::Memory(memory) = self { memory.output.as_deref() } else { None }
    }

    pub fn bind(self, session: &Session, global: &[usize], levels: Scalar) -> Result<Bound> {
        let value = match self {
            Self::Ready(value) => value,
            Self::Sampler { normalized, addressing, filter } => {
                Value::Sampler(session.sampler(normalized, addressing, filter)?)
            }
            Self::Memory(memory) => return memory.bind(session, global, levels),
        };
        Ok(Bound { value, result: None })
    }
}

fn type_named(name: &str) -> Result<Type> {
    Type::named(name).ok_or_else(|| Failure::usage(format!("`{name}` is not a scalar or vector type")))
}

fn value(text: &str, declared: Option<Type>, size: usize) -> Result<Value> {
    let bytes = match text.split_once(':') {
        Some((name, numbers)) => type_named(name)?.encode(numbers)?,
        None => declared.ok_or(Failure::usage("its type is unknown, so name it, as in float:2.5"))?.encode(text)?,
    };
    if bytes.len() != size {
        return Err(Failure::usage(format!("`{text}` has {} bytes, not {size}", bytes.len())));
    }
    Ok(Value::Bytes(bytes))
}

fn sampler(text: &str) -> Result<Given> {
    let (mut normalized, mut addressing, mut filter) = (false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    for word in text.split([':', ',']) {
        match word {
            "sampler" | "nearest" | "edge" => {}
            "linear" => filter = CL_FILTER_LINEAR,
            "normalized" => normalized = true,
            "clamp" => addressing = CL_ADDRESS_CLAMP,
            "none" => addressing = CL_ADDRESS_NONE,
            // These two are defined for normalised coordinates only.
            "repeat" => (normalized, addressing) = (true, CL_ADDRESS_REPEAT),
            "mirror" => (normalized, addressing) = (true, CL_ADDRESS_MIRRORED_REPEAT),
            _ => return Err(Failure::usage(format!("`{word}` is not a property of a sampler"))),
        }
    }
    Ok(Given::Sampler { normalized, addressing, filter })
}

impl Memory {
    fn parse(text: &str, declared: Option<Type>, image: Option<usize>) -> Result<Self> {
        let parts: Vec<_> = text.split(':').collect();
        let mut memory = match parts[..] {
            ["out", path, ref details @ ..] => Self::blank(path.as_ref(), details, declared, image)?,
            ["inout", path, _] => Self::from_file(path.as_ref(), declared, image)?,
            ["inout", ..] => return Err(Failure::usage("expected inout:FILE:RESULT")),
            _ => return Self::from_file(text.strip_prefix("in:").unwrap_or(text).as_ref(), declared, image),
        };
        let output = Path::new(if parts[0] == "out" { parts[1] } else { parts[2] });
        memory.output = Some(FileKind::of(output).map(|_| output.into())?);
        Ok(memory)
    }

    fn blank(path: &Path, details: &[&str], mut element: Option<Type>, image: Option<usize>) -> Result<Self> {
        let is_picture = FileKind::of(path)? == FileKind::Png;
        let mut shape = None;
        for detail in details {
            match detail.split('x').map(str::parse).collect() {
                Ok(lengths) => shape = Some(lengths),
                Err(_) => element = Some(type_named(detail)?),
            }
        }
        let takes_levels = is_picture && element.is_none();
        let element = match element {
            Some(element) if is_picture => pixel_type(element),
            Some(element) => element,
            None if image.is_some() => Type { scalar: if is_picture { UCHAR } else { FLOAT }, lanes: 4 },
            None => return Err(Failure::usage("its type is unknown, so name it, as in out:y.npy:float")),
        };
        Ok(Self { image, shape, element, input: None, output: None, is_deep: false, takes_levels })
    }

    fn from_file(path: &Path, declared: Option<Type>, image: Option<usize>) -> Result<Self> {
        let mut array = file::load(path)?;
        let mut wanted = declared;
        let is_picture = FileKind::of(path)? == FileKind::Png;
        let is_deep = is_picture && array.scalar == USHORT;
        if is_picture {
            let pixel = declared.map_or(Type { scalar: array.scalar, lanes: 4 }, pixel_type);
            if is_deep && pixel.scalar.size == 1 {
                return Err(
                    format!("{} has 16 bits for each channel, which need ushort or float", path.display()).into()
                );
            }
            array = picture::convert(array, pixel.lanes > 1, pixel.scalar);
            wanted = Some(Type { lanes: array.shape[2], ..pixel });
        }
        // A buffer's signedness is the kernel's business, but floats of another width are always a mistake.
        let is_float = |class| class == 'f';
        let differs = |wanted: &Type| {
            wanted.scalar.size != array.scalar.size || is_float(wanted.scalar.class) != is_float(array.scalar.class)
        };
        if let Some(wanted) = wanted.filter(differs) {
            return Err(format!("{} holds {}, not {}", path.display(), array.scalar.name, wanted.scalar.name).into());
        }
        let (lanes, mut shape) = (wanted.map_or(1, |wanted| wanted.lanes), array.shape.clone());
        let lanes = match image {
            Some(dimensions) if shape.len() > dimensions => shape.pop().unwrap_or(1),
            _ if is_picture => shape.pop().unwrap_or(1),
            _ if lanes == 1 => 1,
            _ => fold_lanes(&mut shape, lanes.next_power_of_two()).in_file(path)?,
        };
        let shape = if shape.is_empty() { vec![1] } else { shape };
        Ok(Self {
            image,
            shape: Some(shape),
            element: Type { scalar: array.scalar, lanes },
            input: Some(array),
            output: None,
            is_deep,
            takes_levels: false,
        })
    }

    fn bind(mut self, session: &Session, global: &[usize], levels: Scalar) -> Result<Bound> {
        if self.takes_levels {
            self.element.scalar = levels;
        }
        let shape = self.shape.unwrap_or_else(|| global.iter().rev().copied().collect());
        let lanes = Some(self.element.stored_lanes()).filter(|&lanes| lanes > 1);
        let blank = || Array::zeros(self.element.scalar, shape.iter().copied().chain(lanes).collect());
        let array = self.input.map_or_else(blank, Ok)?;
        let (memory, size) = match (self.image, &shape[..]) {
            (None, _) => (session.buffer(&array.bytes)?, None),
            (Some(2), &[height, width]) => {
                image(session, CL_MEM_OBJECT_IMAGE2D, [width, height, 1], self.element, &array)?
            }
            (Some(3), &[depth, height, width]) => {
                image(session, CL_MEM_OBJECT_IMAGE3D, [width, height, depth], self.element, &array)?
            }
            (Some(dimensions), _) => {
                return Err(Failure::usage(format!("{shape:?} is no shape of {dimensions} dimensions")));
            }
        };
        Ok(Bound { value: Value::Memory(memory), result: self.output.map(|path| (path, array, size)) })
    }
}

/// A picture's pixel is a `uint` of packed channels, or else the element itself.
fn pixel_type(element: Type) -> Type {
    let is_packed = element.lanes == 1 && element.scalar.size == 4 && element.scalar != FLOAT;
    if is_packed { Type { scalar: UCHAR, lanes: 4 } } else { element }
}

/// Turns a shape in scalars into one in vectors of `lanes`.
fn fold_lanes(shape: &mut Vec<usize>, lanes: usize) -> std::result::Result<usize, String> {
    match shape.pop() {
        Some(last) if last == lanes => {}
        Some(last) if last.is_multiple_of(lanes) => shape.push(last / lanes),
        _ => return Err(format!("its last axis must be a multiple of {lanes}, the room of one vector")),
    }
    Ok(lanes)
}

fn image(
    session: &Session,
    kind: cl_mem_object_type,
    size: [usize; 3],
    pixel: Type,
    array: &Array,
) -> Result<(crate::cl::Memory, Option<[usize; 3]>)> {
    let order = [(1, CL_R), (2, CL_RG), (4, CL_RGBA)].into_iter().find(|(lanes, _)| *lanes == pixel.lanes);
    let data_type = match pixel.scalar.name {
        "uchar" => CL_UNORM_INT8,
        "ushort" => CL_UNORM_INT16,
        "int" => CL_SIGNED_INT32,
        "uint" => CL_UNSIGNED_INT32,
        "half" => CL_HALF_FLOAT,
        "float" => CL_FLOAT,
        other => return Err(format!("an image cannot be made of {other}").into()),
    };
    let image_channel_order = order.ok_or("an image has 1, 2 or 4 channels")?.1;
    let format = cl_image_format { image_channel_order, image_channel_data_type: data_type };
    Ok((session.image(kind, format, size, &array.bytes)?, Some(size)))
}

impl Bound {
    /// Writes the argument's contents to its file, if it has one. In a picture, floats become `levels`.
    pub fn save(&mut self, session: &Session, levels: Scalar) -> Result<()> {
        let (Value::Memory(memory), Some((path, array, size))) = (&self.value, &mut self.result) else { return Ok(()) };
        match *size {
            Some(size) => session.read_image(memory, size, &mut array.bytes)?,
            None => session.read(memory, &mut array.bytes)?,
        }
        fs::write(&path, file::encode(array, path, levels)?).in_file(path)
    }
}
