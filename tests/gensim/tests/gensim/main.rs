//! Tests of the simulator. Kernels are assembled by Intel's `iga64`, so the decoder never marks its own work.

mod checks;
mod command_line;
mod commands;
mod control_flow;
mod gen7;
mod images;
mod instructions;
mod messages;
mod node;
mod rig;
