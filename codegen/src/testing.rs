//! Helpers for the unit tests of every part of the compiler.

use cruller_core::compiler::{Action, Input, Language, Request};

use crate::shell;

/// A request to build OpenCL C for a machine that `cruller-compiler --target` knows, such as `haswell` or `skl`.
pub fn request<'a>(target: &str, source: &'a str, options: &str) -> Request<'a> {
    let input = Input { language: Language::OpenClC, bytes: source.as_bytes() };
    shell::request(Action::Build, target, options, vec![input]).unwrap()
}
