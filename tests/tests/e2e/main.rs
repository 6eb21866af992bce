//! End-to-end tests: one module for each area, all through the ICD loader.

mod builtins;
mod foreign_formats;
mod freestanding;
mod harness;
mod program;
