//! Modules: their functions, variables and data layout.

use super::{Context, Function, Type, UNNAMED, Value, array, c_string, list};
pub use inkwell::llvm_sys::LLVMLinkage as Linkage;
use inkwell::llvm_sys::{bit_reader, linker, target};

handle! {
    /// A module that inkwell owns.
    Module(LLVMModuleRef)
}

impl Module {
    pub fn of(owner: &inkwell::module::Module<'_>) -> Module {
        Module(owner.as_mut_ptr())
    }

    pub fn context(self) -> Context {
        Context(llvm!(LLVMGetModuleContext(self.0)))
    }

    /// Links from our own `bitcode` the functions that this module declares, and what they use, as `linkonce_odr`.
    /// The rest is never parsed. Handles of the declarations die. Returns whether it worked.
    pub fn link_needed(self, bitcode: &'static [u8]) -> bool {
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), UNNAMED, 0));
        let mut source = Module(std::ptr::null_mut());
        // SAFETY: the bytes live for ever, and the new module takes over the buffer.
        if unsafe { bit_reader::LLVMGetBitcodeModuleInContext2(self.context().0, buffer, &mut source.0) } != 0 {
            return false;
        }
        llvm!(LLVMSetTarget(source.0, inkwell::llvm_sys::core::LLVMGetTarget(self.0)));
        llvm!(LLVMSetDataLayout(source.0, inkwell::llvm_sys::core::LLVMGetDataLayoutStr(self.0)));
        for function in source.functions().map(Function::as_value) {
            if !function.is_declaration() && function.linkage() == Linkage::LLVMExternalLinkage {
                function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
            }
        }
        // SAFETY: both modules are live and share a context; `source` is consumed and not used again.
        unsafe { linker::LLVMLinkModules2(self.0, source.0) == 0 }
    }

    /// The functions in order. The one last returned may be erased.
    pub fn functions(self) -> impl Iterator<Item = Function> {
        let first = Function::nullable(llvm!(LLVMGetFirstFunction(self.0)));
        list(first, |function| Function::nullable(llvm!(LLVMGetNextFunction(function.0))))
    }

    /// The functions that have a body.
    pub fn definitions(self) -> impl Iterator<Item = Function> {
        self.functions().filter(|function| !function.is_declaration())
    }

    /// The global variables in order. The one last returned may be erased.
    pub fn variables(self) -> impl Iterator<Item = Value> {
        list(Value::nullable(llvm!(LLVMGetFirstGlobal(self.0))), |global| {
            Value::nullable(llvm!(LLVMGetNextGlobal(global.0)))
        })
    }

    pub fn function(self, name: &str) -> Option<Function> {
        Function::nullable(llvm!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    /// Adds a function, under a changed name if `name` is taken.
    pub fn add_function(self, name: &str, ty: Type) -> Function {
        Function(llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)))
    }

    /// The function of this name, declared now if there is none.
    pub fn declare(self, name: &str, ty: Type) -> Function {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    pub fn add_variable(self, name: &str, ty: Type, address_space: u32) -> Value {
        Value(llvm!(LLVMAddGlobalInAddressSpace(self.0, ty.0, c_string(name).as_ptr(), address_space)))
    }

    /// Declares an intrinsic, such as `llvm.fma`, for the types that it is overloaded on.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Function {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "LLVM has no intrinsic {name}");
        Function(llvm!(LLVMGetIntrinsicDeclaration(self.0, id, array(overloads), overloads.len())))
    }

    /// The distance between two values of this type in an array.
    pub fn size_of(self, ty: Type) -> u64 {
        // SAFETY: the layout belongs to this live module.
        unsafe { target::LLVMABISizeOfType(target::LLVMGetModuleDataLayout(self.0), ty.0) }
    }

    /// The bytes that a store of this type writes.
    pub fn store_size_of(self, ty: Type) -> u64 {
        // SAFETY: the layout belongs to this live module.
        unsafe { target::LLVMStoreSizeOfType(target::LLVMGetModuleDataLayout(self.0), ty.0) }
    }

    pub fn alignment_of(self, ty: Type) -> u32 {
        // SAFETY: the layout belongs to this live module.
        unsafe { target::LLVMABIAlignmentOfType(target::LLVMGetModuleDataLayout(self.0), ty.0) }
    }

    /// The byte offset of one member of a structure, an array or a vector.
    pub fn offset_of(self, aggregate: Type, member: u64) -> u64 {
        if !aggregate.is_struct() {
            return member * self.size_of(aggregate.member(0));
        }
        // SAFETY: the layout belongs to this live module, and the type is a structure.
        unsafe { target::LLVMOffsetOfElement(target::LLVMGetModuleDataLayout(self.0), aggregate.0, member as u32) }
    }

    /// A `getelementptr`'s byte offset from its base: a constant, plus each variable index times its scale.
    pub fn gep_terms(self, gep: Value) -> (i64, Vec<(Value, i64)>) {
        let (mut constant, mut terms) = (0i64, Vec::new());
        let mut ty = gep.gep_source_type();
        for (position, index) in gep.operands().skip(1).enumerate() {
            if position > 0 {
                let (aggregate, member) = (ty, index.as_uint().unwrap_or(0));
                ty = aggregate.member(member);
                if aggregate.is_struct() {
                    constant = constant.wrapping_add(self.offset_of(aggregate, member) as i64);
                    continue;
                }
            }
            let scale = self.size_of(ty) as i64;
            match index.as_int() {
                Some(index) => constant = constant.wrapping_add(index.wrapping_mul(scale)),
                None => terms.push((index, scale)),
            }
        }
        (constant, terms)
    }
}
