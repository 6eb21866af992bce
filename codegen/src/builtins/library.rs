//! The compiled pieces of `opencl/`: finding a function in them, and linking only the functions that are used.

use std::{cell::RefCell, collections::BTreeSet};

use super::LibraryTarget;
use super::signature::{Parameter, Signature};
use crate::ir::{Function, Linkage, Module, space};
use crate::{Error, Result};

struct Piece {
    /// The source file's name without `.cl`.
    source: &'static str,
    bitcode: &'static [u8],
}

// `PIECES`, and `SYMBOLS`: each symbol with the index of its piece, sorted.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// A function of the library.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: &'static str,
    piece: usize,
}

/// The library as one target sees it.
pub struct Library {
    pub target: LibraryTarget,
    /// The pieces that hold a function which is called but not yet linked.
    requested: RefCell<BTreeSet<usize>>,
}

impl Library {
    pub fn new(target: LibraryTarget) -> Library {
        Library { target, requested: RefCell::default() }
    }

    /// For a piece that takes the place of other definitions on some targets, whether this is one of them.
    fn is_override_on(&self, piece: usize) -> Option<bool> {
        match PIECES[piece].source {
            "without_fma" => Some(!self.target.has_fma),
            "without_rounding" => Some(!self.target.has_rounding),
            "with_estimates" => Some(self.target.has_fine_estimates),
            "image_gen" => Some(self.target.hardware_images),
            _ => None,
        }
    }

    /// The overload of `name` that takes `arguments`. A generic pointer takes any pointer.
    pub fn find(&self, name: &str, arguments: &[Parameter]) -> Option<(Symbol, Vec<Parameter>)> {
        let prefix = format!("_Z{}{name}", name.len());
        let takes = |(parameter, argument): (&Parameter, &Parameter)| {
            parameter == argument || (parameter.space == Some(space::GENERIC) && argument.space.is_some())
        };
        let overloads = symbols_from(&prefix).take_while(|symbol| symbol.name.starts_with(&prefix));
        overloads
            .filter(|symbol| self.is_override_on(symbol.piece) != Some(false))
            .filter_map(|symbol| Some((symbol, Signature::demangle(symbol.name).parameters?)))
            .filter(|(_, parameters)| {
                parameters.len() == arguments.len() && parameters.iter().zip(arguments).all(takes)
            })
            .max_by_key(|(symbol, _)| self.is_override_on(symbol.piece))
    }

    /// The function whose symbol is exactly `name`.
    pub fn find_exact(&self, name: &str) -> Option<Symbol> {
        symbols_from(name).next().filter(|symbol| symbol.name == name)
    }

    /// Notes that the module now calls `symbol`.
    pub fn request(&self, symbol: Symbol) {
        self.requested.borrow_mut().insert(symbol.piece);
    }

    pub fn link_requested(&self, module: Module) -> Result<()> {
        let mut requested = Vec::from_iter(self.requested.take());
        // The first definition stands, and the piece that one overrides may be wanted for another function.
        requested.sort_by_key(|&piece| self.is_override_on(piece).is_none());
        for piece in requested.into_iter().map(|index| &PIECES[index]) {
            if !module.link_needed(piece.bitcode) {
                return Err(Error::new(format!("cannot link the built-in functions of {}.cl", piece.source)));
            }
        }
        Ok(())
    }

    /// Whether `function` was linked from a piece.
    pub fn defines(&self, function: Function) -> bool {
        function.as_value().linkage() == Linkage::LLVMLinkOnceODRLinkage && self.find_exact(&function.name()).is_some()
    }
}

fn symbols_from(name: &str) -> impl Iterator<Item = Symbol> + use<> {
    let start = SYMBOLS.partition_point(|(symbol, _)| *symbol < name);
    SYMBOLS[start..].iter().map(|&(name, piece)| Symbol { name, piece })
}
