//! The differential test: seeded, valid, race-free kernels whose results must be the same on every target.

mod assignment;
mod cooperation;
mod expression;
mod floats;
mod functions;
mod images;
mod kernel;
mod range;
mod statement;
mod tolerated;
mod tree;

use crate::kernel_file::{Case, Outcome, Target, execute};
use tree::Node;

/// A generated kernel file, without expected values.
pub struct Sample(Node);

/// A way in which a target differs from its judge.
pub struct Difference {
    /// What the target did.
    pub description: String,
    /// A kernel file that expects the judge's results.
    pub file: String,
    ran: bool,
}

impl Sample {
    /// The kernel that `seed` stands for.
    pub fn generate(seed: u64) -> Self {
        Self(kernel::generate(seed))
    }

    /// The text of the kernel file.
    pub fn text(&self) -> String {
        self.0.render()
    }

    /// The kernel file, ready to run.
    pub fn case(&self) -> Case {
        Case::parse(&self.text()).expect("the generator writes valid directives")
    }

    /// Cuts the kernel down while `target` goes on differing from `judge` in the same way, until nothing more
    /// can go or `keep_going` says no.
    pub fn reduce(
        self,
        judge: Judge,
        target: &Target,
        mut difference: Difference,
        keep_going: impl Fn() -> bool,
    ) -> Difference {
        self.0.reduce(keep_going, |candidate| {
            let case = Self(candidate.clone()).case();
            let [expected, found] = [judge.target(), target].map(|target| execute(target, &[&case]).remove(0));
            let smaller = judge.compare(&case, &expected, &found).filter(|smaller| smaller.ran == difference.ran);
            smaller.map(|smaller| difference = smaller).is_some()
        });
        difference
    }
}

/// A target with whose results another's are compared.
#[derive(Clone, Copy)]
pub enum Judge<'a> {
    /// It knows all but the last buffer, `open`, which receives the values that each device may choose for itself.
    Reference(&'a Target),
    /// It is the same device, and must agree in every bit.
    Sibling(&'a Target),
}

impl<'a> Judge<'a> {
    /// Where the judge's results come from.
    pub fn target(self) -> &'a Target {
        let (Self::Reference(target) | Self::Sibling(target)) = self;
        target
    }

    /// How `found` differs from `expected`, if the judge ran.
    pub fn compare(self, case: &Case, expected: &Outcome, found: &Outcome) -> Option<Difference> {
        let Outcome::Ran(outputs) = expected else { return None };
        let known = &outputs[..outputs.len() - usize::from(matches!(self, Self::Reference(_)))];
        if matches!(found, Outcome::Ran(found) if found.starts_with(known)) {
            return None;
        }
        let file = case.expecting(known);
        let description = match found {
            Outcome::Ran(found) => {
                Case::parse(&file).and_then(|case| case.check(found)).err().unwrap_or("some bytes differ".into())
            }
            Outcome::Skipped(why) | Outcome::Failed(why) => why.clone(),
        };
        Some(Difference { description, file, ran: matches!(found, Outcome::Ran(_)) })
    }
}
