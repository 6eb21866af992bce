//! Types, and the constants that are made from a type.

use super::{Value, array, owned_text};
pub use inkwell::llvm_sys::LLVMTypeKind as TypeKind;
use std::fmt;

handle! {
    /// An LLVM context: the source of types.
    Context(LLVMContextRef)
}

handle! {
    /// An LLVM type.
    Type(LLVMTypeRef)
}

impl Context {
    pub fn void(self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.0, bits)))
    }

    pub fn half(self) -> Type {
        Type(llvm!(LLVMHalfTypeInContext(self.0)))
    }

    pub fn float(self) -> Type {
        Type(llvm!(LLVMFloatTypeInContext(self.0)))
    }

    pub fn double(self) -> Type {
        Type(llvm!(LLVMDoubleTypeInContext(self.0)))
    }

    pub fn pointer(self, address_space: u32) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.0, address_space)))
    }

    pub fn structure(self, fields: &[Type], packed: bool) -> Type {
        Type(llvm!(LLVMStructTypeInContext(self.0, array(fields), fields.len() as u32, packed.into())))
    }

    pub fn bool(self, value: bool) -> Value {
        self.int(1).const_int(value.into())
    }

    pub fn i32(self, value: i64) -> Value {
        self.int(32).const_int(value)
    }

    pub fn i64(self, value: i64) -> Value {
        self.int(64).const_int(value)
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.0, name.as_ptr().cast(), name.len() as u32))
    }
}

impl Type {
    pub fn context(self) -> Context {
        Context(llvm!(LLVMGetTypeContext(self.0)))
    }

    pub fn kind(self) -> TypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_bool(self) -> bool {
        self.int_bits() == Some(1)
    }

    pub fn is_float(self) -> bool {
        self.float_bits().is_some()
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    /// The width of a scalar integer type.
    pub fn int_bits(self) -> Option<u32> {
        self.is_int().then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    /// The width of half, float or double.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::LLVMHalfTypeKind => Some(16),
            TypeKind::LLVMFloatTypeKind => Some(32),
            TypeKind::LLVMDoubleTypeKind => Some(64),
            _ => None,
        }
    }

    /// The width of this number or pointer type, or of a vector's elements; 0 for other types.
    pub fn scalar_bits(self) -> u32 {
        let scalar = self.scalar();
        scalar.int_bits().or(scalar.float_bits()).unwrap_or(if scalar.is_pointer() { 64 } else { 0 })
    }

    /// The address space of a pointer type, or of a vector of pointers.
    pub fn address_space(self) -> u32 {
        llvm!(LLVMGetPointerAddressSpace(self.scalar().0))
    }

    /// A vector's element type; any other type is its own.
    pub fn scalar(self) -> Type {
        if self.is_vector() { self.member(0) } else { self }
    }

    /// The elements of a vector or an array, or the fields of a structure; 1 for other types.
    pub fn member_count(self) -> u64 {
        match self.kind() {
            TypeKind::LLVMVectorTypeKind => llvm!(LLVMGetVectorSize(self.0)).into(),
            TypeKind::LLVMArrayTypeKind => llvm!(LLVMGetArrayLength2(self.0)),
            TypeKind::LLVMStructTypeKind => llvm!(LLVMCountStructElementTypes(self.0)).into(),
            _ => 1,
        }
    }

    /// The type of one member of a vector, an array or a structure.
    pub fn member(self, index: u64) -> Type {
        if self.is_struct() {
            Type(llvm!(LLVMStructGetTypeAtIndex(self.0, index as u32)))
        } else {
            Type(llvm!(LLVMGetElementType(self.0)))
        }
    }

    pub fn vector(self, lanes: u32) -> Type {
        Type(llvm!(LLVMVectorType(self.0, lanes)))
    }

    pub fn array(self, length: u64) -> Type {
        Type(llvm!(LLVMArrayType2(self.0, length)))
    }

    /// `scalar`, as a vector of the same length if this type is a vector.
    pub fn with_scalar(self, scalar: Type) -> Type {
        if self.is_vector() { scalar.vector(self.member_count() as u32) } else { scalar }
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(llvm!(LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 0)))
    }

    /// What a function type returns.
    pub fn return_type(self) -> Type {
        Type(llvm!(LLVMGetReturnType(self.0)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }

    pub fn all_ones(self) -> Value {
        Value(llvm!(LLVMConstAllOnes(self.0)))
    }

    pub fn undef(self) -> Value {
        Value(llvm!(LLVMGetUndef(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(llvm!(LLVMGetPoison(self.0)))
    }

    /// An integer constant, truncated or sign-extended to the type, in every lane of a vector.
    pub fn const_int(self, value: i64) -> Value {
        let spare_bits = 64u32.saturating_sub(self.scalar_bits());
        let in_range = value << spare_bits >> spare_bits;
        self.repeat(Value(llvm!(LLVMConstInt(self.scalar().0, in_range as u64, 1))))
    }

    /// A floating-point constant, in every lane of a vector.
    pub fn const_float(self, value: f64) -> Value {
        self.repeat(Value(llvm!(LLVMConstReal(self.scalar().0, value))))
    }

    /// A constant of this vector, array or structure type.
    pub fn const_aggregate(self, members: &[Value]) -> Value {
        Value(match self.kind() {
            TypeKind::LLVMVectorTypeKind => llvm!(LLVMConstVector(array(members), members.len() as u32)),
            TypeKind::LLVMArrayTypeKind => {
                llvm!(LLVMConstArray2(self.member(0).0, array(members), members.len() as u64))
            }
            _ => llvm!(LLVMConstNamedStruct(self.0, array(members), members.len() as u32)),
        })
    }

    fn repeat(self, scalar: Value) -> Value {
        if self.is_vector() { self.const_aggregate(&vec![scalar; self.member_count() as usize]) } else { scalar }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&owned_text(llvm!(LLVMPrintTypeToString(self.0))))
    }
}
