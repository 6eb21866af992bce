//! The differential test: seeded, valid, race-free kernels whose results must be the same on every target.

mod assignment;
mod cooperation;
mod expression;
mod kernel;
mod statement;
mod tree;

use crate::kernel_file::{Case, Outcome, Target, execute};
use tree::Node;

/// A generated kernel file, without expected values.
pub struct Sample(Node);

/// A way in which a target differs from the reference.
pub struct Difference {
    /// What the target did.
    pub description: String,
    /// A kernel file that expects the reference's results.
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

    /// Cuts the kernel down while `target` goes on differing from `reference` in the same way, until nothing more
    /// can go or `keep_going` says no.
    pub fn reduce(
        self,
        reference: &Target,
        target: &Target,
        mut difference: Difference,
        keep_going: impl Fn() -> bool,
    ) -> Difference {
        self.0.reduce(keep_going, |candidate| {
            let case = Self(candidate.clone()).case();
            let [expected, found] = [reference, target].map(|target| execute(target, &[&case]).remove(0));
            let smaller = compare(&case, &expected, &found).filter(|smaller| smaller.ran == difference.ran);
            smaller.map(|smaller| difference = smaller).is_some()
        });
        difference
    }
}

/// How `found` differs from `expected`, if the reference ran.
pub fn compare(case: &Case, expected: &Outcome, found: &Outcome) -> Option<Difference> {
    let Outcome::Ran(outputs) = expected else { return None };
    if found == expected {
        return None;
    }
    let file = case.expecting(outputs);
    let description = match found {
        Outcome::Ran(found) => Case::parse(&file).and_then(|case| case.check(found)).err()?,
        Outcome::Skipped(why) | Outcome::Failed(why) => why.clone(),
    };
    Some(Difference { description, file, ran: matches!(found, Outcome::Ran(_)) })
}
