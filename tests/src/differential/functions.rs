//! Functions that are large enough to stay calls. Each has a kernel's variables, so it can hold any statement that needs
//! no other work-item. Some of those variables are its parameters.

use super::expression::Scope;
use super::kernel::Generator;
use super::statement::Flow;
use super::tree::Node;

impl Generator {
    /// A function that may call those made before it. `coordinates` declares the work-item's ids.
    pub fn function(&mut self, coordinates: &str) -> Node {
        let kernels_budget = std::mem::replace(&mut self.budget, 5);
        let (variables, body) = (self.variables(""), self.block(&Flow::in_function(), 2..5));
        let last_call = self.last_calls();
        let text = format!(
            "__attribute__((noinline)) Record function{}(PARAMETERS, uint *array, Record first, ulong given, uint same0, \
             float f2) {{\n{coordinates}$v1 ^= given;\n$$$second.large = sum;\nreturn second;\n}}\n\n",
            self.functions
        );
        (self.functions, self.budget) = (self.functions + 1, kernels_budget);
        Node::new(text, [variables, body, last_call, self.checksum()])
    }

    pub fn call(&mut self, scope: &Scope) -> Node {
        let function = self.rng.usize(..self.functions);
        self.call_of(function, scope)
    }

    /// Two calls of the newest function, since one with a single caller is inlined.
    pub fn last_calls(&mut self) -> Node {
        let Some(newest) = self.functions.checked_sub(1) else { return Node::default() };
        let scope = Scope::default();
        let [always, sometimes] = [(); 2].map(|()| self.call_of(newest, &scope).or_simply(""));
        Node::new("$if ($) {\n$}\n", [always, self.condition(&scope), sometimes]).or_simply("")
    }

    fn call_of(&mut self, function: usize, scope: &Scope) -> Node {
        let array = self.pick(&["array", "array", "own + 2", "own + (id & 3)", "$ & 1 ? array : own"]);
        let [result, record] = [(); 2].map(|()| self.pick(&["first", "second"]));
        let call = format!(
            "{result} = function{function}(ARGUMENTS, {array}, {record}, $, same0, f1);\nvisited += {result}.large;\n"
        );
        self.fill(&call, scope, 1)
    }
}
