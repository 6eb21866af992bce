//! Debug information: source locations, and the variables that a debugger shows.

use std::ptr::null_mut;

use inkwell::llvm_sys::{LLVMDbgRecordKind, debuginfo::LLVMDIFlagZero, prelude::LLVMDIBuilderRef};

use super::{Builder, Context, Function, Module, Value, array, list};

/// Calls a function of `llvm_sys::debuginfo`.
macro_rules! debug_info {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: as for `llvm!`.
        unsafe {
            inkwell::llvm_sys::debuginfo::$function($($argument),*)
        }
    }};
}
pub(super) use debug_info;

handle! {
    /// A line and a column in a scope, with the call that the scope was inlined at.
    Location(LLVMMetadataRef), nullable
}

handle! {
    /// The description of a variable or a type.
    Description(LLVMMetadataRef), nullable
}

/// Where a function's variable lives.
pub struct Declaration {
    pub address: Value,
    pub variable: Description,
    pub location: Location,
}

impl Location {
    /// The same place in another copy of the code. A debugger tells copies apart by the column of the outermost call.
    pub fn in_copy(self, context: Context, copy: u32) -> Location {
        let (line, scope) = (debug_info!(LLVMDILocationGetLine(self.0)), debug_info!(LLVMDILocationGetScope(self.0)));
        let (column, call) = match Location::nullable(debug_info!(LLVMDILocationGetInlinedAt(self.0))) {
            Some(call) => (debug_info!(LLVMDILocationGetColumn(self.0)), call.in_copy(context, copy).0),
            None => (debug_info!(LLVMDILocationGetColumn(self.0)) + copy, null_mut()),
        };
        Location(debug_info!(LLVMDIBuilderCreateDebugLocation(context.0, line, column, scope, call)))
    }
}

impl Description {
    pub fn as_value(self, context: Context) -> Value {
        Value(llvm!(LLVMMetadataAsValue(context.0, self.0)))
    }

    pub fn of(node: Value) -> Description {
        Description(llvm!(LLVMValueAsMetadata(node.0)))
    }
}

impl Value {
    pub fn location(self) -> Option<Location> {
        Location::nullable(debug_info!(LLVMInstructionGetDebugLoc(self.0)))
    }

    pub fn set_location(self, location: Option<Location>) {
        debug_info!(LLVMInstructionSetDebugLoc(self.0, location.map_or(null_mut(), |location| location.0)));
    }

    /// The source column of an instruction that has a line.
    pub fn column(self) -> u32 {
        llvm!(LLVMGetDebugLocColumn(self.0))
    }

    /// The variables that are declared just before this instruction.
    pub fn declarations(self) -> Vec<Declaration> {
        let nullable = |record: inkwell::llvm_sys::prelude::LLVMDbgRecordRef| (!record.is_null()).then_some(record);
        let records = list(nullable(llvm!(LLVMGetFirstDbgRecord(self.0))), move |record| {
            nullable(llvm!(LLVMGetNextDbgRecord(record)))
        });
        let declares =
            |record: &_| matches!(llvm!(LLVMDbgRecordGetKind(*record)), LLVMDbgRecordKind::LLVMDbgRecordDeclare);
        let read = |record| {
            Some(Declaration {
                address: Value::nullable(llvm!(LLVMDbgVariableRecordGetValue(record, 0)))?,
                variable: Description(llvm!(LLVMDbgVariableRecordGetVariable(record))),
                location: Location(llvm!(LLVMDbgRecordGetDebugLoc(record))),
            })
        };
        records.filter(declares).filter_map(read).collect()
    }

    /// Hides a global variable from debuggers, and returns the name and the type that it has in the source.
    pub fn take_source_name_and_type(self) -> Option<(String, Description)> {
        // Operands of a `DIGlobalVariable`.
        const NAME: u32 = 1;
        const TYPE: u32 = 3;

        let context = self.ty().context();
        let kind = context.metadata_kind("dbg");
        let (_, node) = Function(self.0).attachments().into_iter().find(|attachment| attachment.0 == kind)?;
        let variable = Description(debug_info!(LLVMDIGlobalVariableExpressionGetVariable(node))).as_value(context);
        let [name, ty] = [NAME, TYPE].map(|operand| Value::nullable(llvm!(LLVMGetOperand(variable.0, operand))));
        let found = (name?.as_text()?, Description::of(ty?));
        llvm!(LLVMReplaceMDNodeOperandWith(variable.0, NAME, null_mut()));
        Some(found)
    }
}

impl Builder {
    /// Gives later instructions this source location.
    pub fn set_location(&self, location: Option<Location>) {
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, location.map_or(null_mut(), |location| location.0)));
    }
}

impl Function {
    pub fn drop_debug_info(self) {
        debug_info!(LLVMSetSubprogram(self.0, null_mut()));
    }
}

impl Module {
    pub fn strip_debug_info(self) {
        debug_info!(LLVMStripModuleDebugInfo(self.0));
    }

    pub fn has_debug_info(self) -> bool {
        !self.named_nodes("llvm.dbg.cu").is_empty()
    }
}

/// Adds to a module's debug information.
pub struct Describer {
    pub(super) raw: LLVMDIBuilderRef,
    context: Context,
}

impl Describer {
    pub fn new(module: Module) -> Describer {
        Describer { raw: debug_info!(LLVMCreateDIBuilder(module.0)), context: module.context() }
    }

    /// A structure whose `fields` are each a `size_t[3]`.
    pub fn triples(&self, fields: &[&str]) -> Description {
        const DW_ATE_UNSIGNED: u32 = 7;
        const BITS: u64 = 3 * u64::BITS as u64;
        let (raw, none, plain, word) = (self.raw, null_mut(), LLVMDIFlagZero, "size_t");
        let bits = u64::BITS.into();
        let word = debug_info!(LLVMDIBuilderCreateBasicType(
            raw,
            word.as_ptr().cast(),
            word.len(),
            bits,
            DW_ATE_UNSIGNED,
            plain
        ));
        let mut range = debug_info!(LLVMDIBuilderGetOrCreateSubrange(raw, 0, 3));
        let triple = debug_info!(LLVMDIBuilderCreateArrayType(raw, BITS, 0, word, &mut range, 1));
        let members = Vec::from_iter((0..).zip(fields).map(|(index, name)| {
            let (text, length, offset) = (name.as_ptr().cast(), name.len(), index * BITS);
            debug_info!(LLVMDIBuilderCreateMemberType(raw, none, text, length, none, 0, BITS, 0, offset, plain, triple))
        }));
        let (unnamed, size, list, count) =
            (super::UNNAMED, BITS * fields.len() as u64, array(&members), fields.len() as u32);
        Description(debug_info!(LLVMDIBuilderCreateStructType(
            raw, none, unnamed, 0, none, 0, size, 0, plain, none, list, count, 0, none, unnamed, 0
        )))
    }

    /// A new variable that all of `function` sees, if that has debug information.
    pub fn variable(&self, function: Function, name: &str, ty: Description, address: Value) -> Option<Declaration> {
        let scope = Description::nullable(debug_info!(LLVMGetSubprogram(function.0)))?.0;
        let (file, line) = (debug_info!(LLVMDIScopeGetFile(scope)), debug_info!(LLVMDISubprogramGetLine(scope)));
        let (text, length) = (name.as_ptr().cast(), name.len());
        let variable = debug_info!(LLVMDIBuilderCreateAutoVariable(
            self.raw,
            scope,
            text,
            length,
            file,
            line,
            ty.0,
            0,
            LLVMDIFlagZero,
            0
        ));
        let location = debug_info!(LLVMDIBuilderCreateDebugLocation(self.context.0, line, 0, scope, null_mut()));
        Some(Declaration { address, variable: Description(variable), location: Location(location) })
    }

    /// Says, before `instruction`, that the declaration's address holds that of the variable.
    pub fn declare_indirectly(&self, Declaration { address, variable, location }: Declaration, instruction: Value) {
        let mut operation = u64::from(gimli::DW_OP_deref.0);
        let expression = debug_info!(LLVMDIBuilderCreateExpression(self.raw, &mut operation, 1));
        debug_info!(LLVMDIBuilderInsertDeclareRecordBefore(
            self.raw,
            address.0,
            variable.0,
            expression,
            location.0,
            instruction.0
        ));
    }
}

impl Drop for Describer {
    fn drop(&mut self) {
        debug_info!(LLVMDisposeDIBuilder(self.raw));
    }
}
