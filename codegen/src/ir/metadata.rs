//! Metadata, and what else only the front end reads or writes.

use std::ffi::c_void;
use std::{cell::RefCell, mem::ManuallyDrop, ptr::null_mut};

use inkwell::llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMMetadataRef};
use inkwell::llvm_sys::{LLVMCallConv, LLVMDiagnosticHandler, LLVMDiagnosticSeverity, debuginfo, linker};

use super::function::WHOLE_FUNCTION;
use super::instruction::attribute_kind;
use super::{Block, Context, Function, Module, Opcode, Type, Value, array, borrowed_text, c_string, owned_text};

/// The calling convention of kernels.
pub const KERNEL_CONVENTION: u32 = LLVMCallConv::LLVMSPIRKERNELCallConv as u32;
/// The calling convention of all other functions.
pub const FUNCTION_CONVENTION: u32 = LLVMCallConv::LLVMSPIRFUNCCallConv as u32;

impl Context {
    /// A metadata string.
    pub fn text(self, text: &str) -> Value {
        let string = llvm!(LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len()));
        Value(llvm!(LLVMMetadataAsValue(self.0, string)))
    }
}

const LOOP_HINTS: &str = "llvm.loop";
const UNROLL_HINT: &str = "llvm.loop.unroll.";

impl Block {
    /// For a loop's latch, what is wished of unrolling: `full`, `count`, `disable` and so on.
    pub fn unroll_hints(self) -> impl Iterator<Item = String> {
        let hints = self.terminator().metadata(LOOP_HINTS).map(Value::items).unwrap_or_default();
        let names = hints.into_iter().filter_map(|hint| hint.items().first()?.as_text());
        names.filter_map(|name| Some(name.strip_prefix(UNROLL_HINT)?.to_owned()))
    }

    /// Replaces all hints of the loop whose latch this is.
    pub fn set_unroll_hint(self, wish: &str, number: Option<i64>) {
        let context = self.function().module().context();
        let node =
            |items: &mut [LLVMMetadataRef]| llvm!(LLVMMDNodeInContext2(context.0, items.as_mut_ptr(), items.len()));
        let items = [Some(context.text(&format!("{UNROLL_HINT}{wish}"))), number.map(|number| context.i32(number))];
        let hint =
            node(&mut Vec::from_iter(items.into_iter().flatten().map(|item| llvm!(LLVMValueAsMetadata(item.0)))));
        // A loop's node starts with itself.
        // SAFETY: the context is live, and the placeholder is used no further once it has been replaced.
        let hints = unsafe {
            let itself = debuginfo::LLVMTemporaryMDNode(context.0, null_mut(), 0);
            let hints = node(&mut [itself, hint]);
            debuginfo::LLVMMetadataReplaceAllUsesWith(itself, hints);
            hints
        };
        self.terminator().set_metadata(LOOP_HINTS, Some(Value(llvm!(LLVMMetadataAsValue(context.0, hints)))));
    }
}

impl Value {
    /// The text of a metadata string.
    pub fn as_text(self) -> Option<String> {
        let mut length = 0;
        let start = llvm!(LLVMGetMDString(self.0, &mut length));
        (!start.is_null()).then(|| borrowed_text(start, length as usize))
    }

    /// A metadata node that holds this constant.
    pub fn in_node(self) -> Value {
        let (context, mut item) = (self.ty().context().0, llvm!(LLVMValueAsMetadata(self.0)));
        let node = llvm!(LLVMMDNodeInContext2(context, &mut item, 1));
        Value(llvm!(LLVMMetadataAsValue(context, node)))
    }

    /// The items of a metadata node, less any null ones. Other values have none.
    pub fn items(self) -> Vec<Value> {
        if llvm!(LLVMIsAMDNode(self.0)).is_null() {
            return Vec::new();
        }
        let mut items = vec![null_mut(); llvm!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        llvm!(LLVMGetMDNodeOperands(self.0, items.as_mut_ptr()));
        items.into_iter().filter_map(Value::nullable).collect()
    }

    /// Promises that a `getelementptr` instruction stays inside its object. A constant is left as it is.
    pub fn set_in_bounds(self) {
        if self.is(Opcode::LLVMGetElementPtr) {
            llvm!(LLVMSetIsInBounds(self.0, 1));
        }
    }

    pub fn is_assembly(self) -> bool {
        !llvm!(LLVMIsAInlineAsm(self.0)).is_null()
    }

    /// The inline assembly that this calls, if it does.
    pub fn called_assembly(self) -> Option<Value> {
        self.is(Opcode::LLVMCall).then(|| self.operand(self.operand_count() - 1)).filter(|callee| callee.is_assembly())
    }

    /// Whether inline assembly is `volatile`.
    pub fn has_effects(self) -> bool {
        llvm!(LLVMGetInlineAsmHasSideEffects(self.0)) != 0
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly_parts(self) -> [String; 2] {
        let (mut text_length, mut rules_length) = (0, 0);
        let text = llvm!(LLVMGetInlineAsmAsmString(self.0, &mut text_length));
        let rules = llvm!(LLVMGetInlineAsmConstraintString(self.0, &mut rules_length));
        [borrowed_text(text, text_length), borrowed_text(rules, rules_length)]
    }

    /// The function type that a call assumes.
    pub fn called_type(self) -> Type {
        Type(llvm!(LLVMGetCalledFunctionType(self.0)))
    }
}

impl Type {
    /// Inline assembly that is called as a function of this type.
    pub fn assembly(self, text: &str, constraints: &str, has_effects: bool) -> Value {
        let dialect = inkwell::llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let ([start, rules], effects) = ([text, constraints].map(|part| part.as_ptr().cast()), has_effects.into());
        Value(llvm!(LLVMGetInlineAsm(self.0, start, text.len(), rules, constraints.len(), effects, 0, dialect, 0)))
    }

    pub fn is_sized(self) -> bool {
        llvm!(LLVMTypeIsSized(self.0)) != 0
    }

    /// The type of a function that returns this type and takes further arguments after `parameters`.
    pub fn variadic_function(self, parameters: &[Type]) -> Type {
        Type(llvm!(LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 1)))
    }
}

impl Function {
    pub(super) fn attachments(self) -> Vec<(u32, LLVMMetadataRef)> {
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let kinds = (0..count as u32).map(|index| llvm!(LLVMValueMetadataEntriesGetKind(entries, index)));
        let nodes = (0..count as u32).map(|index| llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        let attachments = kinds.zip(nodes).collect();
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        attachments
    }

    /// The items of the node that is attached as `kind`.
    pub fn attachment(self, kind: &str) -> Option<Vec<Value>> {
        let context = self.ty().context();
        let kind = context.metadata_kind(kind);
        let (_, node) = self.attachments().into_iter().find(|attachment| attachment.0 == kind)?;
        Some(Value(llvm!(LLVMMetadataAsValue(context.0, node))).items())
    }

    /// Has a debugger call the function by its name in the source, whatever its symbol is.
    pub fn use_source_name_in_debug_info(self) {
        // Operands of a `DISubprogram`.
        const NAME: u32 = 2;
        const LINKAGE_NAME: u32 = 3;

        let context = self.ty().context();
        let debug_info = context.metadata_kind("dbg");
        for (_, node) in self.attachments().into_iter().filter(|&(kind, _)| kind == debug_info) {
            let subprogram = llvm!(LLVMMetadataAsValue(context.0, node));
            let name = llvm!(LLVMGetOperand(subprogram, NAME));
            let name = llvm!(LLVMValueAsMetadata(name));
            llvm!(LLVMReplaceMDNodeOperandWith(subprogram, LINKAGE_NAME, name));
        }
    }

    pub fn attach(self, kind: &str, items: &[Value]) {
        let context = self.ty().context();
        let items: Vec<_> = items.iter().map(|item| llvm!(LLVMValueAsMetadata(item.0))).collect();
        let node = llvm!(LLVMMDNodeInContext2(context.0, array(&items), items.len()));
        llvm!(LLVMGlobalSetMetadata(self.0, context.metadata_kind(kind), node));
    }

    /// Copies the convention, the linkage, the attributes and all metadata but debug information.
    pub fn copy_interface_of(self, other: Function) {
        self.set_convention(other.convention());
        self.as_value().set_linkage(other.as_value().linkage());
        let pairs = (1..).zip(self.parameters().zip(other.parameters()));
        let unchanged = pairs.filter(|(_, (own, theirs))| own.ty() == theirs.ty()).map(|(place, _)| place);
        for place in unchanged.chain([WHOLE_FUNCTION]) {
            let mut attributes = vec![null_mut(); llvm!(LLVMGetAttributeCountAtIndex(other.0, place)) as usize];
            llvm!(LLVMGetAttributesAtIndex(other.0, place, attributes.as_mut_ptr()));
            attributes.into_iter().for_each(|attribute| llvm!(LLVMAddAttributeAtIndex(self.0, place, attribute)));
        }
        let debug_info = self.ty().context().metadata_kind("dbg");
        for (kind, node) in other.attachments().into_iter().filter(|&(kind, _)| kind != debug_info) {
            llvm!(LLVMGlobalSetMetadata(self.0, kind, node));
        }
    }

    pub fn text_attribute(self, key: &str) -> Option<String> {
        let attribute =
            llvm!(LLVMGetStringAttributeAtIndex(self.0, WHOLE_FUNCTION, key.as_ptr().cast(), key.len() as u32));
        (!attribute.is_null()).then(|| {
            let mut length = 0;
            let start = llvm!(LLVMGetStringAttributeValue(attribute, &mut length));
            borrowed_text(start, length as usize)
        })
    }

    pub fn parameter_alignment(self, parameter: u32) -> Option<u32> {
        let attribute = llvm!(LLVMGetEnumAttributeAtIndex(self.0, parameter + 1, attribute_kind("align")));
        (!attribute.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(attribute)) as u32)
    }

    /// Makes a pointer parameter stand for a copy of the `ty` that it points at.
    pub fn pass_by_value(self, parameter: u32, ty: Type) {
        let attribute = llvm!(LLVMCreateTypeAttribute(ty.context().0, attribute_kind("byval"), ty.0));
        llvm!(LLVMAddAttributeAtIndex(self.0, parameter + 1, attribute));
    }
}

impl Module {
    /// The nodes of named metadata, such as `opencl.kernels`.
    pub fn named_nodes(self, name: &str) -> Vec<Value> {
        let name = c_string(name);
        let mut nodes = vec![null_mut(); llvm!(LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr())) as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.0, name.as_ptr(), nodes.as_mut_ptr()));
        nodes.into_iter().map(Value).collect()
    }

    /// Moves the contents of `other` into this module. inkwell's method would leave a dangling diagnostic handler.
    pub fn absorb(self, other: inkwell::module::Module<'_>) -> Result<(), String> {
        let errors = ErrorCollector::install(self.context());
        let other = ManuallyDrop::new(other);
        // SAFETY: both modules are live, and LLVM destroys `other`, which is not dropped again.
        let failed = unsafe { linker::LLVMLinkModules2(self.0, other.as_mut_ptr()) } != 0;
        if failed { Err(errors.take().join("; ")) } else { Ok(()) }
    }

    /// The module as text.
    pub fn listing(self) -> String {
        owned_text(llvm!(LLVMPrintModuleToString(self.0)))
    }
}

/// Collects the errors that LLVM reports through a context. Without one, such an error ends the process.
pub struct ErrorCollector {
    context: Context,
    /// The errors, and then the warnings.
    messages: Box<[RefCell<Vec<String>>; 2]>,
    earlier: (LLVMDiagnosticHandler, *mut c_void),
}

impl ErrorCollector {
    /// Collects in place of any earlier collector until it is dropped, which must be before the context.
    pub fn install(context: Context) -> Self {
        extern "C" fn collect(info: LLVMDiagnosticInfoRef, messages: *mut c_void) {
            // SAFETY: the box lives until `drop` removes this handler.
            let [errors, warnings] = unsafe { &*messages.cast::<[RefCell<Vec<String>>; 2]>() };
            let list = match llvm!(LLVMGetDiagInfoSeverity(info)) {
                LLVMDiagnosticSeverity::LLVMDSError => errors,
                LLVMDiagnosticSeverity::LLVMDSWarning => warnings,
                _ => return,
            };
            list.borrow_mut().push(owned_text(llvm!(LLVMGetDiagInfoDescription(info))));
        }
        let earlier =
            (llvm!(LLVMContextGetDiagnosticHandler(context.0)), llvm!(LLVMContextGetDiagnosticContext(context.0)));
        let messages = Box::<[_; 2]>::default();
        llvm!(LLVMContextSetDiagnosticHandler(context.0, Some(collect), (&raw const *messages).cast_mut().cast()));
        Self { context, messages, earlier }
    }

    /// The errors since the last call.
    pub fn take(&self) -> Vec<String> {
        self.messages[0].take()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.messages[1].take()
    }
}

impl Drop for ErrorCollector {
    fn drop(&mut self) {
        llvm!(LLVMContextSetDiagnosticHandler(self.context.0, self.earlier.0, self.earlier.1));
    }
}
