//! The passes that serve `cruller check`, `cruller explain` and debuggers. Each does nothing in other builds.

use super::program::Program;
use crate::Result;
use crate::cpu::{check, debugger, explain};

impl Program<'_, '_> {
    fn shows_variables(&self) -> bool {
        self.settings.is_debugged && !self.settings.optimise
    }
}

/// Marks what the first tidying would lose.
pub fn mark(program: &mut Program) -> Result<()> {
    if program.settings.is_checked {
        check::prepare(program.handle());
    } else if program.shows_variables() {
        debugger::mark_variables(program.handle());
    }
    Ok(())
}

pub fn add_checks(program: &mut Program) -> Result<()> {
    if program.settings.is_checked {
        let kernels = Vec::from_iter(program.kernels.iter().map(|kernel| (kernel.function, kernel.signature)));
        let waiting = check::instrument(program.handle(), &kernels)?;
        program.kernels.iter_mut().for_each(|kernel| kernel.may_wait = waiting.contains(&kernel.function));
    }
    Ok(())
}

pub fn complete_variables(program: &mut Program) -> Result<()> {
    for kernel in program.kernels.iter().filter(|_| program.shows_variables()) {
        debugger::copy_to_registers(kernel.function)?;
        debugger::store_ids(kernel.function);
    }
    Ok(())
}

pub fn explain(program: &mut Program) -> Result<()> {
    if program.settings.explains {
        program.remarks =
            program.kernels.iter().flat_map(|kernel| explain::remarks(kernel, &program.settings.machine)).collect();
        if !program.settings.is_debugged {
            program.handle().strip_debug_info();
        }
    }
    Ok(())
}

pub fn repeat_variables(program: &mut Program) -> Result<()> {
    let shows_variables = program.shows_variables();
    for kernel in program.kernels.iter_mut().filter(|_| shows_variables) {
        debugger::repeat_in_regions(kernel.function, &Vec::from_iter(kernel.regions.list.iter().map(|it| it.function)));
        // A breakpoint would stop in only one version of a region.
        kernel.plans.iter_mut().for_each(|plan| (plan.full, plan.narrow) = (None, None));
    }
    Ok(())
}

pub fn describe_variables(program: &mut Program) -> Result<()> {
    if program.shows_variables() { program.each_function(debugger::replace_marks) } else { Ok(()) }
}
