//! The forms in which code with lanes calls a function: which arguments stay scalar.

use crate::analysis::{Rules, Shape, Shapes, Stride, Structure};
use crate::ir::{Function, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Each form is compiled on its own. Past this many of one function, further calls pass vectors for all that is not uniform,
/// and past twice as many for everything.
const MOST_FORMS: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form {
    pub callee: Function,
    pub lanes: u32,
    /// A linear argument is passed as lane 0's value.
    pub arguments: Vec<Shape>,
}

/// The functions that stay calls.
#[derive(Default)]
pub struct Callees {
    pub structures: FxHashMap<Function, Structure>,
    forms: RefCell<FxHashMap<Function, Vec<Form>>>,
    cycles: RefCell<FxHashMap<Form, f64>>,
}

impl Callees {
    pub fn new(functions: impl Iterator<Item = Function>) -> Callees {
        Callees { structures: functions.map(|callee| (callee, Structure::new(callee))).collect(), ..Callees::default() }
    }

    /// The form for an instruction that calls one of them.
    pub fn form(&self, call: Value, shapes: &Shapes, lanes: u32) -> Option<Form> {
        let callee = call.defined_callee()?;
        let keeping = |keeps: &dyn Fn(Value, i64) -> bool| {
            let passed = |argument: Value| match shapes.of(argument) {
                Shape::Linear(Stride::Constant(step)) if lanes > 1 && keeps(argument, step) => Shape::strided(step),
                _ => Shape::Varying,
            };
            Form { callee, lanes, arguments: call.arguments().map(passed).collect() }
        };
        let choices = [
            keeping(&|argument, step| matches!(step, 0 | 1) || argument.ty().is_pointer()),
            keeping(&|_, step| step == 0),
            keeping(&|_, _| false),
        ];
        let mut forms = self.forms.borrow_mut();
        let known = forms.entry(callee).or_default();
        let allowed = known.iter().filter(|form| form.lanes == lanes).count() / MOST_FORMS;
        let form = (0..).zip(choices).find(|(rank, form)| *rank >= allowed.min(2) || known.contains(form))?.1;
        known.extend((!known.contains(&form)).then(|| form.clone()));
        Some(form)
    }

    pub fn shapes(&self, form: &Form) -> Shapes {
        let given: FxHashMap<Value, Shape> = form.callee.parameters().zip(form.arguments.iter().copied()).collect();
        let seed = |value| given.get(&value).copied();
        Shapes::new(&self.structures[&form.callee], &Rules { lanes: form.lanes, ..Rules::certain(&seed) })
    }

    /// What a call costs, which `estimate` is asked only once.
    pub fn cycles(&self, form: &Form, estimate: impl FnOnce() -> f64) -> f64 {
        let known = self.cycles.borrow().get(form).copied();
        known.unwrap_or_else(|| {
            let cycles = estimate();
            *self.cycles.borrow_mut().entry(form.clone()).or_insert(cycles)
        })
    }
}
