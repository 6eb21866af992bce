//! Gives a value to private memory that was never set, and to reads beyond an array's end.
//!
//! Every variable starts as zeros. That costs nothing in a register. For an array that stays in memory, the zeros are
//! left out again if it is large, or plainly written before it is read.

use super::place::{Place, variable_size};
use super::undefined::freeze;
use crate::analysis::Cfg;
use crate::ir::{Builder, Function, IntPredicate, Opcode, Value, space};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most bytes of an array in memory that are zeroed. A GPU's private memory is far slower than a CPU's cache.
const MOST_ZEROED_ON_CPU: u64 = 1024;
const MOST_ZEROED_ON_GPU: u64 = 256;

/// The metadata that tells our zeros from the program's own.
const FILL_MARK: &str = "cruller.fill";

fn is_intrinsic(call: Value, name: &str) -> bool {
    call.intrinsic().is_some_and(|own| own.starts_with(name))
}

/// Zeroes a variable wherever its life starts.
pub fn zero(variable: Value) {
    let starts = variable.users().filter(|&user| is_intrinsic(user, "llvm.lifetime.start"));
    let mut places: Vec<Value> = starts.filter_map(Value::next).collect();
    if places.is_empty() {
        // Keeps the allocas at the head of the block together, as the inliner wants them.
        places.extend(
            std::iter::successors(variable.next(), |next| next.next()).find(|next| !next.is(Opcode::LLVMAlloca)),
        );
    }
    for place in places {
        let (builder, ty) = (Builder::before(place), variable.allocated_type());
        if !ty.is_struct() && !ty.is_array() {
            builder.store(ty.zero(), variable, variable.alignment());
        } else if let Some(size) = variable_size(builder.module, variable) {
            let (context, size) = (builder.context, builder.context.i64(size as i64));
            let arguments = [variable, context.int(8).zero(), size, context.bool(false)];
            let fill = builder.intrinsic("llvm.memset", &[variable.ty(), size.ty()], &arguments);
            fill.set_argument_alignment(0, variable.alignment());
            fill.set_metadata(FILL_MARK, Some(size.in_node()));
        }
    }
}

/// Freezes the loads that LLVM would fold to poison: those beyond a variable's end, and those from a constant table
/// whose index may yet turn out to be.
pub fn freeze_stray_loads(function: Function) {
    let module = function.module();
    for load in function.instructions().filter(|load| load.is(Opcode::LLVMLoad)) {
        let Place { base, offset, terms } = Place::of(module, load.operand(0));
        let Some(size) = variable_size(module, base) else { continue };
        let may_stray = match terms[..] {
            [] => !u64::try_from(offset).is_ok_and(|offset| offset < size),
            _ => base.is_variable() && base.is_read_only(),
        };
        if may_stray {
            freeze(load);
        }
    }
}

/// Freezes all loads from private arrays, for a back end that may still move those to registers.
pub fn freeze_private_loads(kernel: Function) {
    let is_private = |load: &Value| {
        let base = || Place::of(kernel.module(), load.operand(0)).base;
        load.is(Opcode::LLVMLoad) && load.operand(0).ty().address_space() == space::PRIVATE && base().is_instruction()
    };
    kernel.instructions().filter(is_private).for_each(freeze);
}

/// Leaves out the zeros that would cost too much, or that nothing can read.
pub fn drop_needless_zeros(kernel: Function, on_cpu: bool) {
    let is_fill = |call: &Value| call.is(Opcode::LLVMCall) && call.metadata(FILL_MARK).is_some();
    let fills: Vec<Value> = kernel.instructions().filter(is_fill).collect();
    if fills.is_empty() {
        return;
    }
    let (cfg, most) = (Cfg::new(kernel), if on_cpu { MOST_ZEROED_ON_CPU } else { MOST_ZEROED_ON_GPU });
    let loops = Loops { cfg: &cfg, numbers: cfg.blocks.iter().map(|block| block.as_value()).zip(0..).collect() };
    for fill in fills {
        let variable = Place::of(kernel.module(), fill.operand(0)).base;
        let Some(size) = variable_size(kernel.module(), variable) else { continue };
        if loops.write_first(variable, size) {
            fill.erase();
        } else if size > most {
            fill.erase();
            // LLVM may yet find that nothing is stored where one of these reads.
            stores_and_readers(variable).1.into_iter().filter(|reader| reader.is(Opcode::LLVMLoad)).for_each(freeze);
        } else if !on_cpu {
            zero_by_words(&Builder::before(fill), variable, size);
            fill.erase();
        }
    }
}

/// A GPU joins neighbouring words into one access, whatever the type of the array's elements.
fn zero_by_words(builder: &Builder, variable: Value, size: u64) {
    const WORD: u64 = 4;
    variable.set_alignment(variable.alignment().max(WORD as u32));
    let whole = size - size % WORD;
    let words = (0..whole).step_by(WORD as usize).map(|offset| (offset, WORD as u32));
    for (offset, bytes) in words.chain((whole..size).map(|offset| (offset, 1))) {
        builder.store(builder.context.int(8 * bytes).zero(), builder.offset_by(variable, offset as i64), bytes);
    }
}

struct Loops<'a> {
    cfg: &'a Cfg,
    /// The number of each block that can be reached.
    numbers: FxHashMap<Value, usize>,
}

impl Loops<'_> {
    fn block_of(&self, instruction: Value) -> Option<usize> {
        self.numbers.get(&instruction.block().as_value()).copied()
    }

    /// Whether counted loops write all `size` bytes of a variable, before anything else is done with it.
    fn write_first(&self, variable: Value, size: u64) -> bool {
        let module = variable.block().function().module();
        let (stores, readers) = stores_and_readers(variable);
        // The bytes that each block stores at each sum of indices.
        let mut spans = FxHashMap::<_, Vec<_>>::default();
        for store in stores {
            let Place { base, offset, mut terms } = Place::of(module, store.operand(1));
            if let Some(block) = self.block_of(store).filter(|_| base == variable) {
                terms.sort_by_key(|&(_, scale)| scale);
                spans.entry((block, terms)).or_default().push((offset, module.size_of(store.data_type()) as i64));
            }
        }
        spans.into_iter().any(|((block, terms), mut spans)| {
            spans.sort_unstable();
            let written = spans.iter().fold(0, |end, &(at, bytes)| if at == end { end + bytes } else { end });
            // From the innermost loop outwards.
            let nest = terms.iter().try_fold((block, written), |(inner, written), &(index, scale)| {
                let (header, turns) = self.counted_loop(index, inner).filter(|_| scale == written)?;
                Some((header, written.saturating_mul(turns)))
            });
            nest.is_some_and(|(header, written)| {
                let follows =
                    |block| self.cfg.graph.dominates(header, block) && !self.cfg.loops.contains(header, block);
                !terms.is_empty()
                    && written >= size as i64
                    && readers.iter().filter_map(|&reader| self.block_of(reader)).all(follows)
            })
        })
    }

    /// If `index` counts 0, 1, 2 up to a constant, and each turn runs the block `body`: the loop's header, and its turns.
    fn counted_loop(&self, index: Value, body: usize) -> Option<(usize, i64)> {
        let is_extended = index.is(Opcode::LLVMZExt) || index.is(Opcode::LLVMSExt);
        let counter = Some(if is_extended { index.operand(0) } else { index }).filter(|counter| counter.is_phi())?;
        let [(next, latch)] = counter.incoming().filter(|(input, _)| !input.is_zero()).collect::<Vec<_>>()[..] else {
            return None;
        };
        let test = latch.terminator().condition().filter(|test| test.is(Opcode::LLVMICmp))?;
        let goes_on_if_true = latch.successors().next() == Some(counter.block());
        let is_bound = match test.int_predicate() {
            IntPredicate::LLVMIntULT | IntPredicate::LLVMIntSLT | IntPredicate::LLVMIntNE => goes_on_if_true,
            IntPredicate::LLVMIntEQ => !goes_on_if_true,
            _ => false,
        };
        let (header, latch) = (self.block_of(counter)?, self.block_of(latch.terminator())?);
        let Cfg { graph, loops, .. } = self.cfg;
        let leaves = |block: usize| {
            loops.contains(header, block) && graph.successors[block].iter().any(|&to| !loops.contains(header, to))
        };
        let is_counted = is_bound
            && next.is(Opcode::LLVMAdd)
            && (next.operand(0), next.operand(1).as_int()) == (counter, Some(1))
            && [counter, next].contains(&test.operand(0))
            && loops.contains(header, body)
            && graph.dominates(body, latch)
            && (0..self.cfg.blocks.len()).all(|block| block == latch || !leaves(block));
        let turns = test.operand(1).as_int()?.saturating_add((test.operand(0) == counter).into());
        is_counted.then_some((header, turns))
    }
}

/// The stores to a variable, and all that may read it or take its address elsewhere.
fn stores_and_readers(variable: Value) -> (Vec<Value>, Vec<Value>) {
    let (mut stores, mut readers) = (Vec::new(), Vec::new());
    let (mut pending, mut seen) = (vec![variable], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Some(Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect) => {
                    pending.extend(seen.insert(user).then_some(user))
                }
                Some(Opcode::LLVMStore) if user.operand(0) != pointer => stores.push(user),
                _ if is_intrinsic(user, "llvm.lifetime") || is_intrinsic(user, "llvm.memset") => {}
                _ => readers.push(user),
            }
        }
    }
    (stores, readers)
}
