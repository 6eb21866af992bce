//! What tolerance must not cost. That it gives the right values is tested by the kernel files.

use cruller_core::compiler::{Action, Input, Language, Response};
use inkwell::context::Context;

use super::Preparation;
use crate::{driver, frontend, ir, shell};

/// The prepared IR of a kernel with this body, as for a GPU.
fn prepared(body: &str) -> String {
    let source = format!("kernel void k(global int *p, int n) {{ int i = get_global_id(0); {body} }}");
    let input = Input { language: Language::OpenClC, bytes: source.as_bytes() };
    let (request, context) = (shell::request(Action::Build, "skl", "", vec![input]).unwrap(), Context::create());
    let module = frontend::read(&context, &request, &mut Response::default()).unwrap();
    frontend::close(ir::Module::of(&module), false).unwrap();
    driver::link_builtins(&module, &request).unwrap();
    let preparation = Preparation::for_gpu(true);
    super::define_all(&module, &preparation).unwrap();
    super::inline(&module, &preparation, &Default::default()).unwrap();
    super::simplify_all(ir::Module::of(&module), &preparation, |_| super::Whole::None).unwrap();
    ir::Module::of(&module).listing()
}

#[test]
fn an_array_is_zeroed_only_if_it_is_small_and_not_plainly_written_first() {
    let is_zeroed = |size: u32, count: &str| {
        let fill = format!("_Pragma(\"nounroll\") for (int j = 0; j < {count}; j++) a[j] = j * n + i;");
        prepared(&format!("int a[{size}]; {fill} p[i] = a[n];")).contains("store i32 0, ")
    };
    assert_eq!(
        [(60, "60"), (60, "59"), (60, "n"), (600, "n")].map(|(size, count)| is_zeroed(size, count)),
        [false, true, true, false]
    );
}

#[test]
fn only_indices_and_their_bounds_promise_not_to_overflow() {
    let promises = |body| prepared(body).contains("mul nsw i32");
    assert!(promises("p[i * n] = 1;") && promises("for (int j = i; j < n * n; j++) p[j] = 1;"));
    assert!(!promises("p[i] = i * n;") && !promises("p[i * n & 255] = 1;"));
}

#[test]
fn a_cast_keeps_the_alignment_that_its_address_proves() {
    let alignment = |address: &str| {
        let text = prepared(&format!("*(global int4 *)({address}) = n;"));
        let store = text.lines().find(|line| line.contains("store <4 x i32>")).unwrap();
        store.split("align ").nth(1).unwrap().trim().to_owned()
    };
    assert_eq!(["p + 4 * i", "p + i", "(global char *)p + n"].map(alignment), ["16", "4", "1"]);
}
