//! Helpers for the unit tests of every part of the compiler.

use cruller_core::compiler::{Action, Input, Language, Request, Response};
use cruller_core::program::KernelSignature;
use inkwell::{context::Context, module::Module};

use crate::{driver, frontend, ir, shell};

/// A request to build OpenCL C for a machine that `cruller-compiler --target` knows, such as `haswell` or `skl`.
pub fn request<'a>(target: &str, source: &'a str, options: &str) -> Request<'a> {
    let input = Input { language: Language::OpenClC, bytes: source.as_bytes() };
    shell::request(Action::Build, target, options, vec![input]).unwrap()
}

/// The request's program as a back end receives it: whole, with its built-ins defined, and not yet optimised.
pub fn linked_module<'c>(context: &'c Context, request: &Request) -> (Module<'c>, Vec<KernelSignature>) {
    let mut response = Response::default();
    let module = frontend::read(context, request, &mut response).unwrap_or_else(|why| panic!("{}{why}", response.log));
    let kernels = frontend::signatures(ir::Module::of(&module)).unwrap();
    frontend::close(ir::Module::of(&module)).unwrap();
    driver::link_builtins(&module, request).unwrap();
    (module, kernels)
}
