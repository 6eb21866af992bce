//! The front end through whole requests. What its output computes is tested by the kernel files.

mod foreign;
mod source;
mod spirv;

use cruller_core::compiler::{Action, Input, Language, Output, Request, Response};
use inkwell::context::Context;

use crate::{driver, ir, shell};

fn request<'a>(options: &str, inputs: &[(Language, &'a [u8])]) -> Request<'a> {
    let inputs = inputs.iter().map(|&(language, bytes)| Input { language, bytes }).collect();
    shell::request(Action::Compile, "haswell", options, inputs).unwrap()
}

fn source_request<'a>(source: &'a str, options: &str) -> Request<'a> {
    request(options, &[(Language::OpenClC, source.as_bytes())])
}

#[track_caller]
fn compiled(request: &Request) -> Output {
    let response = driver::compile(request);
    response.output.unwrap_or_else(|| panic!("{}", response.log))
}

/// Checks that a build fails, with each of `phrases` in its log.
#[track_caller]
fn assert_refused(request: &Request, phrases: &[&str]) {
    let response = driver::compile(&Request { action: Action::Build, ..request.clone() });
    assert!(response.output.is_none(), "the build succeeded");
    for phrase in phrases {
        assert!(response.log.contains(phrase), "the log lacks `{phrase}`:\n{}", response.log);
    }
}

/// The text of the module that the front end makes, which must be valid and whole.
#[track_caller]
fn listing(request: &Request) -> String {
    let (context, mut response) = (Context::create(), Response::default());
    let module = super::read(&context, request, &mut response).unwrap_or_else(|why| panic!("{}{why}", response.log));
    let text = ir::Module::of(&module).listing();
    super::close(ir::Module::of(&module), false).unwrap();
    driver::link_builtins(&module, request).unwrap();
    super::verify(&module).unwrap();
    text
}
