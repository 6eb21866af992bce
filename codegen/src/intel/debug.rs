//! Line tables.

use crate::ir;

#[derive(Default)]
pub struct Locations {}

impl Locations {
    pub fn of(&mut self, instruction: ir::Value) -> u32 {
        instruction.line()
    }
}
