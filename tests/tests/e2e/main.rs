//! End-to-end tests: one module for each area, all through the ICD loader.

mod builtins;
mod command;
mod debugging;
mod embedding;
mod foreign_formats;
mod freestanding;
mod gen_device;
mod gen_extensions;
mod gen_faults;
mod gen_foreign;
mod gen_pacing;
mod gen_relocation;
mod gen_tiling;
mod harness;
mod nvidia;
mod program;
mod runtime;
mod spirv;
mod spirv_assembly;
