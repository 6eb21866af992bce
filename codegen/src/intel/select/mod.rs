//! Instruction selection: from a prepared LLVM kernel to the machine IR.

mod calls;
mod elements;
mod float;
mod images;
mod integer;
mod long;
mod memory;
mod origins;
mod private;
mod sub_groups;
mod thread_memory;

use super::debug::Locations;
use super::isa::Type;
use super::ssa::{self, Builder, Operation, Phi, Source, Wide};
use crate::analysis::Cfg;
use crate::ir::{self, Opcode};
use crate::passes::Segments;
use crate::{Error, Result};
use cruller_core::intel::Platform;
use cruller_core::intel::payload::{self, Sampler, Surface};
use cruller_core::program::{ArgumentKind, BuildOptions, KernelSignature};
use elements::{Element, leaves};
use memory::LOCAL_TAG;
use origins::Origins;
use private::Frames;
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::take;

/// What all kernels of a program are compiled against.
pub struct Context<'a> {
    pub platform: &'static Platform,
    pub options: &'a BuildOptions,
    pub segments: &'a Segments,
}

/// What a kernel needs besides its instructions.
#[derive(Default)]
pub struct Needs {
    pub surfaces: Vec<Surface>,
    pub samplers: Vec<Sampler>,
    pub local_size: u64,
    pub frames: Frames,
}

/// Translates a kernel whose loops are simplified and closed.
pub fn select(
    kernel: ir::Function,
    signature: &KernelSignature,
    sub_group_size: u32,
    context: &Context,
    locations: &mut Locations,
) -> Result<(ssa::Function, Needs)> {
    let order = layout(kernel);
    let mut selector = Selector {
        build: Builder::new(Vec::new()),
        module: kernel.module(),
        kernel,
        signature,
        sub_group_size,
        context,
        origins: Origins::new(kernel, &order, signature, context.segments),
        values: FxHashMap::default(),
        local_offsets: FxHashMap::default(),
        frame: Source::ZERO,
        rows: FxHashSet::default(),
        needs: Needs::default(),
    };
    selector.parameters()?;
    selector.place_private_variables()?;
    let blocks = selector.blocks(&order, locations)?;
    Ok((ssa::Function { blocks, values: selector.build.values }, selector.needs))
}

/// The blocks in reverse post-order, but with each loop's blocks together.
fn layout(kernel: ir::Function) -> Vec<ir::Block> {
    let cfg = Cfg::new(kernel);
    let mut numbers: Vec<_> = (0..cfg.blocks.len()).collect();
    numbers.sort_by_cached_key(|&number| {
        let mut path: Vec<_> = std::iter::once(number).chain(cfg.loops.around(number)).collect();
        path.reverse();
        path
    });
    numbers.into_iter().map(|number| cfg.blocks[number]).collect()
}

fn unsupported(what: ir::Value) -> Error {
    Error::new(format!("the Gen back end cannot compile '{}'", format!("{what:?}").trim()))
}

struct Selector<'a> {
    build: Builder,
    module: ir::Module,
    kernel: ir::Function,
    signature: &'a KernelSignature,
    sub_group_size: u32,
    context: &'a Context<'a>,
    origins: Origins,
    /// The scalars that each parameter and instruction is made of.
    values: FxHashMap<ir::Value, Vec<Element>>,
    local_offsets: FxHashMap<ir::Value, u32>,
    /// Where each lane's private memory starts.
    frame: Source,
    /// The results of block reads, which are set in all lanes.
    rows: FxHashSet<ssa::Value>,
    needs: Needs,
}

impl Selector<'_> {
    fn blocks(&mut self, order: &[ir::Block], locations: &mut Locations) -> Result<Vec<ssa::Block>> {
        let numbers: FxHashMap<_, _> = order.iter().copied().zip(0..).collect();
        let mut blocks = vec![ssa::Block::default(); order.len() + 1];
        for (block, made) in order.iter().zip(&mut blocks) {
            for phi in block.phis() {
                let elements: Vec<_> =
                    leaves(self.module, phi.ty()).iter().map(|leaf| self.fresh_element(leaf.ty)).collect();
                let results = self.words(phi.ty(), &elements).into_iter().filter_map(Source::value);
                made.phis.extend(results.map(|result| Phi { result, inputs: Vec::new() }));
                self.values.insert(phi, elements);
            }
        }
        for (number, block) in order.iter().enumerate() {
            for instruction in block.instructions().filter(|instruction| !instruction.is_phi()) {
                self.build.location = locations.of(instruction);
                if !instruction.is_terminator() && !self.values.contains_key(&instruction) {
                    let elements =
                        self.operation(instruction, instruction.opcode().ok_or_else(|| unsupported(instruction))?)?;
                    self.values.insert(instruction, elements);
                }
            }
            let mut targets: Vec<_> = block.successors().collect();
            targets.dedup();
            for target in &targets {
                let inputs = self.edge_inputs(*block, *target)?;
                blocks[numbers[target]]
                    .phis
                    .iter_mut()
                    .zip(inputs)
                    .for_each(|(phi, input)| phi.inputs.push((number, input)));
            }
            if let (Some(condition), 2) = (block.terminator().condition(), targets.len()) {
                let boolean = self.scalar(condition)?.low;
                blocks[number].test = Some(self.build.test(boolean));
            }
            blocks[number].successors = if targets.is_empty() {
                vec![order.len()]
            } else {
                targets.iter().map(|target| numbers[target]).collect()
            };
            blocks[number].instructions = take(&mut self.build.instructions);
        }
        Ok(blocks)
    }

    fn edge_inputs(&mut self, from: ir::Block, to: ir::Block) -> Result<Vec<Source>> {
        let mut inputs = Vec::new();
        for phi in to.phis() {
            let elements = self.elements(phi.incoming_from(from).ok_or_else(|| unsupported(phi))?)?;
            inputs.extend(self.words(phi.ty(), &elements));
        }
        Ok(inputs)
    }

    fn payload(&mut self, value: payload::Value, size: u8, dword: u8) -> Source {
        self.build.emit(Operation::Payload { value, size, dword }, Type::U32, &[])
    }

    fn wide_payload(&mut self, value: payload::Value) -> Wide {
        Wide { low: self.payload(value, 8, 0), high: self.payload(value, 8, 1) }
    }

    /// An argument's bytes, a dword at a time.
    fn argument_dwords(&mut self, index: u32) -> Vec<Source> {
        let size = self.signature.arguments[index as usize].size;
        let dword = |offset| self.payload(payload::Value::Argument(index, offset), (size - offset).min(4) as u8, 0);
        (0..size).step_by(4).map(dword).collect()
    }

    fn parameters(&mut self) -> Result<()> {
        for (index, parameter) in (0..).zip(self.kernel.parameters()) {
            if self.kernel.by_value_type(index).is_some() {
                // Unless it gets a place in private memory, nothing uses its address.
                self.values.insert(parameter, vec![Wide::ZERO.into()]);
                continue;
            }
            let dwords = self.argument_dwords(index);
            let mut elements = self.unpack(parameter.ty(), &dwords);
            match self.signature.arguments[index as usize].kind {
                ArgumentKind::Pointer(cruller_core::program::AddressSpace::Local) => {
                    elements[0].high = Source::constant(LOCAL_TAG)
                }
                ArgumentKind::Pointer(_) | ArgumentKind::Pipe(_) => {
                    elements[0].offset = self.payload(payload::Value::BufferOffset(index), 4, 0)
                }
                _ => {}
            }
            self.values.insert(parameter, elements);
        }
        Ok(())
    }

    fn elements(&mut self, value: ir::Value) -> Result<Vec<Element>> {
        match self.values.get(&value) {
            Some(elements) => Ok(elements.clone()),
            None => self.constant(value),
        }
    }

    fn scalar(&mut self, value: ir::Value) -> Result<Element> {
        match self.elements(value)?[..] {
            [element] => Ok(element),
            _ => Err(unsupported(value)),
        }
    }

    /// Constants are built again at each use; value numbering removes the repeats.
    fn constant(&mut self, value: ir::Value) -> Result<Vec<Element>> {
        let ty = value.ty();
        if let Some(opcode) = value.constant_opcode() {
            return self.operation(value, opcode);
        } else if value.is_variable() {
            return Ok(vec![self.variable(value)?]);
        } else if value.is_undef() || value.is_constant() && value.is_zero() {
            let zeros = vec![Source::ZERO; self.module.size_of(ty).div_ceil(4) as usize];
            return Ok(self.unpack(ty, &zeros));
        } else if ty.is_vector() || ty.is_array() || ty.is_struct() {
            let members = (0..ty.member_count() as u32)
                .map(|index| self.elements(value.constant_member(index).ok_or_else(|| unsupported(value))?));
            return Ok(members.collect::<Result<Vec<_>>>()?.concat());
        }
        let dwords = crate::passes::number_bits(self.module, value).ok_or_else(|| unsupported(value))?;
        Ok(self.unpack(ty, &dwords.into_iter().map(Source::constant).collect::<Vec<_>>()))
    }

    /// Translates an instruction or a constant expression.
    fn operation(&mut self, value: ir::Value, opcode: Opcode) -> Result<Vec<Element>> {
        use Opcode::*;
        match opcode {
            LLVMCall => self.call(value),
            LLVMLoad => self.load(value),
            LLVMStore => self.store(value).map(|()| Vec::new()),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => self.atomic(value),
            LLVMFence => {
                self.fence(true, true);
                Ok(Vec::new())
            }
            LLVMGetElementPtr => Ok(vec![self.element_pointer(value)?]),
            LLVMFreeze | LLVMAddrSpaceCast => self.elements(value.operand(0)),
            LLVMBitCast if value.ty().scalar_bits() == 16 && value.operand(0).ty().scalar_bits() == 16 => {
                let is_half = value.ty().scalar().is_float();
                self.each_element(value, value.operands(), |Selector { build, .. }, word| {
                    Some(vec![if is_half { build.as_half(word[0].low) } else { build.as_dword(word[0].low) }.into()])
                })
            }
            LLVMBitCast => {
                let elements = self.elements(value.operand(0))?;
                let dwords = self.pack(value.operand(0).ty(), &elements);
                Ok(self.unpack(value.ty(), &dwords))
            }
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector | LLVMExtractValue | LLVMInsertValue => {
                self.rearrange(value, opcode)
            }
            LLVMSelect => self.choose(value),
            _ if value.operands().chain([value]).any(|part| part.ty().scalar_bits() > 64) => {
                self.long_integer(value, opcode)
            }
            _ => self.each_element(value, value.operands(), |selector, operands| {
                selector.arithmetic(value, opcode, operands)
            }),
        }
    }

    /// Applies a scalar operation to each element of its operands. A scalar among vectors serves every element.
    fn each_element(
        &mut self,
        value: ir::Value,
        operands: impl Iterator<Item = ir::Value>,
        mut operation: impl FnMut(&mut Self, &[Element]) -> Option<Vec<Element>>,
    ) -> Result<Vec<Element>> {
        let operands = operands.map(|operand| self.elements(operand)).collect::<Result<Vec<_>>>()?;
        let mut results = Vec::new();
        for index in 0..operands.iter().map(Vec::len).max().unwrap_or(1) {
            let scalars: Vec<_> = operands.iter().map(|elements| elements[index % elements.len()]).collect();
            results.extend(operation(self, &scalars).ok_or_else(|| unsupported(value))?);
        }
        Ok(results)
    }

    fn arithmetic(&mut self, value: ir::Value, opcode: Opcode, operands: &[Element]) -> Option<Vec<Element>> {
        let is_float = |value: ir::Value| value.ty().scalar().is_float();
        let result = if is_float(value) || is_float(value.operand(0)) {
            self.float_arithmetic(value, opcode, operands)?
        } else {
            self.integer_arithmetic(value, opcode, operands)?
        };
        Some(vec![result])
    }

    fn choose(&mut self, select: ir::Value) -> Result<Vec<Element>> {
        let [conditions, if_true, if_false] = [0, 1, 2].map(|index| self.elements(select.operand(index)));
        let is_boolean = select.ty().scalar().is_bool();
        let pairs = if_true?.into_iter().zip(if_false?);
        let chosen = conditions?.into_iter().cycle().zip(pairs).map(|(condition, (if_true, if_false))| {
            match (if_true.low, if_false.low) {
                (Source::ALL_ONES, other) if is_boolean => self.build.or(condition.low, other).into(),
                (other, Source::ZERO) if is_boolean => self.build.and(condition.low, other).into(),
                _ => self.select_element(condition.low, if_true, if_false),
            }
        });
        Ok(chosen.collect())
    }
}
