//! numpy's `.npy` files, for arrays of plain little-endian numbers.

use super::{array::Array, scalar::SCALARS};

const MAGIC: &[u8] = b"\x93NUMPY";
const HEADER_ALIGNMENT: usize = 64;

pub fn decode(file: &[u8]) -> Result<Array, String> {
    let (length, rest) = match file.strip_prefix(MAGIC) {
        Some([1, _, a, b, rest @ ..]) => (u16::from_le_bytes([*a, *b]).into(), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err("this is not a .npy file".into()),
    };
    let (header, bytes) = rest.split_at_checked(length as usize).ok_or("the header is cut short")?;
    let header = String::from_utf8_lossy(header).replace('"', "'").replace(' ', "");
    let field = |start: &str, end: char| Some(header.split_once(start)?.1.split_once(end)?.0);

    let description = field("'descr':'", '\'').ok_or("the array must be of plain numbers, not of records")?;
    let code = description.strip_prefix(['<', '|', '=']).map(|code| if code == "b1" { "u1" } else { code });
    let scalar = SCALARS.into_iter().find(|scalar| code == Some(&format!("{}{}", scalar.class, scalar.size)));
    let scalar = scalar.ok_or_else(|| format!("the type `{description}` is no little-endian integer or float"))?;
    if header.contains("'fortran_order':True") {
        return Err("the array is in Fortran order; save numpy.ascontiguousarray of it".into());
    }
    let lengths = field("'shape':(", ')').ok_or("the header has no shape")?.split_terminator(',');
    let shape = lengths.map(str::parse).collect::<Result<Vec<_>, _>>().map_err(|_| "the shape is damaged")?;
    if Array::size(scalar, &shape) != Some(bytes.len()) {
        return Err(format!("{} bytes of data do not make an array of shape {shape:?}", bytes.len()));
    }
    Ok(Array { scalar, shape, bytes: bytes.to_vec() })
}

pub fn encode(Array { scalar, shape, bytes }: &Array) -> Vec<u8> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header =
        format!("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({lengths})}}", scalar.class, scalar.size);
    let start = MAGIC.len() + 4;
    let length = (start + header.len() + 1).next_multiple_of(HEADER_ALIGNMENT) - start;
    let header = format!("{header:0$}\n", length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes(), bytes].concat()
}
