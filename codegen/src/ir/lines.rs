//! Makes the debug information of a module that has source lines and nothing else.

use std::ptr::null_mut;

use inkwell::llvm_sys::debuginfo::{LLVMDIFlagZero, LLVMDWARFEmissionKind, LLVMDWARFSourceLanguage};
use inkwell::llvm_sys::{LLVMModuleFlagBehavior, prelude::LLVMMetadataRef};

use super::debug::{Describer, Description, Location, debug_info};
use super::{Function, Module, UNNAMED};

/// Without this flag, LLVM drops the debug information of a module that it reads.
const VERSION_FLAG: &str = "Debug Info Version";

pub struct Lines {
    describer: Describer,
    module: Module,
    /// The file of functions that have no lines.
    main_file: LLVMMetadataRef,
}

fn file(describer: &Describer, name: &str) -> LLVMMetadataRef {
    debug_info!(LLVMDIBuilderCreateFile(describer.raw, name.as_ptr().cast(), name.len(), UNNAMED, 0))
}

impl Lines {
    pub fn new(module: Module, main_file: &str) -> Lines {
        let describer = Describer::new(module);
        let (main_file, no_text) = (file(&describer, main_file), UNNAMED);
        let language = LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageOpenCL;
        let kind = LLVMDWARFEmissionKind::LLVMDWARFEmissionKindFull;
        debug_info!(LLVMDIBuilderCreateCompileUnit(
            describer.raw,
            language,
            main_file,
            no_text,
            0,
            0,
            no_text,
            0,
            0,
            no_text,
            0,
            kind,
            0,
            0,
            0,
            no_text,
            0,
            no_text,
            0
        ));
        let version = Description::of(module.context().i32(debug_info!(LLVMDebugMetadataVersion()).into()));
        let (key, on_conflict) = (VERSION_FLAG.as_ptr().cast(), LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning);
        llvm!(LLVMAddModuleFlag(module.0, on_conflict, key, VERSION_FLAG.len(), version.0));
        Lines { describer, module, main_file }
    }

    /// A place in `function`, which is taken to start at the first that is asked for.
    pub fn location(&self, function: Function, file_name: &str, line: u32, column: u32) -> Location {
        let file = file(&self.describer, file_name);
        let scope = self.scope_of(function, file, line);
        self.in_scope(
            debug_info!(LLVMDIBuilderCreateLexicalBlockFile(self.describer.raw, scope, file, 0)),
            line,
            column,
        )
    }

    /// Gives line 0 to all that has none, as a call must have a place for its callee's lines to outlast inlining.
    pub fn finish(self) {
        for function in self.module.definitions() {
            let nowhere = self.in_scope(self.scope_of(function, self.main_file, 0), 0, 0);
            let unplaced = function.instructions().filter(|instruction| instruction.location().is_none());
            unplaced.for_each(|instruction| instruction.set_location(Some(nowhere)));
        }
        debug_info!(LLVMDIBuilderFinalize(self.describer.raw));
    }

    fn in_scope(&self, scope: LLVMMetadataRef, line: u32, column: u32) -> Location {
        Location(debug_info!(LLVMDIBuilderCreateDebugLocation(
            self.module.context().0,
            line,
            column,
            scope,
            null_mut()
        )))
    }

    fn scope_of(&self, function: Function, file: LLVMMetadataRef, line: u32) -> LLVMMetadataRef {
        if debug_info!(LLVMGetSubprogram(function.0)).is_null() {
            let (raw, name, plain) = (self.describer.raw, function.name(), LLVMDIFlagZero);
            let ty = debug_info!(LLVMDIBuilderCreateSubroutineType(raw, file, null_mut(), 0, plain));
            let (text, length, is_definition) = (name.as_ptr().cast(), name.len(), 1);
            let scope = debug_info!(LLVMDIBuilderCreateFunction(
                raw,
                file,
                text,
                length,
                UNNAMED,
                0,
                file,
                line,
                ty,
                0,
                is_definition,
                line,
                plain,
                0
            ));
            debug_info!(LLVMSetSubprogram(function.0, scope));
        }
        debug_info!(LLVMGetSubprogram(function.0))
    }
}
