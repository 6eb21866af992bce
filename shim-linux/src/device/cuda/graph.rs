//! Starts grids on a stream, and turns the runs of them that recur into CUDA graphs.
//!
//! CUDA takes several microseconds to start a grid, and a tenth of that to give a graph's node new arguments. A node
//! with a new function or size costs as much as a launch, so each sequence of those has a graph of its own.

use std::{collections::HashMap, ptr};

use super::{
    api::{Api, Handle, KernelNode},
    gpu::{Cuda, Owned},
};
use crate::{
    error::{Error, Result},
    log::log,
};

/// The longest run. The GPU may wait while one is gathered.
const MOST_HELD: usize = 32;
/// Shorter runs gain too little.
const FEWEST_NODES: usize = 4;
/// A graph is made once its run has taken this many launches, which cost about as much as making it.
const REPAYING_LAUNCHES: usize = 96;
const MOST_RUNS: usize = 128;

/// All of a grid but its parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The serial number of the function's program.
    pub program: u64,
    pub function: Handle,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_memory: u32,
}

impl Shape {
    fn node(&self, parameter: &*const u8) -> KernelNode {
        let Self { function, blocks, threads, shared_memory, .. } = *self;
        KernelNode { function, blocks, threads, shared_memory, parameters: parameter, extra: ptr::null() }
    }

    /// # Safety
    /// As for [`Starter::start`].
    unsafe fn launch(&self, cuda: &Cuda, parameter: &[u8], stream: Handle) -> Result<()> {
        let Self { function, blocks: [columns, rows, slices], threads: [x, y, z], shared_memory, .. } = *self;
        let (parameter, extra) = (parameter.as_ptr(), ptr::null());
        // SAFETY: the caller's terms. CUDA copies the parameter.
        unsafe { cuda.launch(function, columns, rows, slices, x, y, z, shared_memory, stream, &parameter, extra) }
    }
}

/// A chain of nodes.
struct Graph {
    executable: Owned,
    /// The nodes are this one's.
    _template: Owned,
    /// Each with the parameter that it has.
    nodes: Vec<(Handle, Vec<u8>)>,
}

impl Graph {
    /// # Safety
    /// As for [`Starter::start`], for each pair.
    unsafe fn new(cuda: &Cuda, shapes: &[Shape], parameters: &[Vec<u8>]) -> Result<Self> {
        let mut nodes: Vec<(Handle, Vec<u8>)> = Vec::new();
        // SAFETY: the caller's terms, and the functions are pairs.
        unsafe {
            let template = cuda.own(|graph| cuda.create_graph(graph, 0), Api::destroy_graph)?;
            for (shape, parameter) in shapes.iter().zip(parameters) {
                let (mut node, previous, start) = (0, nodes.last(), parameter.as_ptr());
                let (waits, count) = previous.map_or((ptr::null(), 0), |previous| (&raw const previous.0, 1));
                cuda.add_node(&mut node, template.handle, waits, count, &shape.node(&start))?;
                nodes.push((node, parameter.clone()));
            }
            let executable = cuda.own(|made| cuda.instantiate(made, template.handle, 0), Api::destroy_executable)?;
            Ok(Self { executable, _template: template, nodes })
        }
    }

    /// # Safety
    /// As for [`Graph::new`], with the same shapes.
    unsafe fn update(&mut self, cuda: &Cuda, shapes: &[Shape], parameters: &[Vec<u8>]) -> Result<()> {
        for (((node, held), shape), parameter) in self.nodes.iter_mut().zip(shapes).zip(parameters) {
            if held != parameter {
                // SAFETY: the caller's terms. Launches of the graph that are in flight keep their arguments.
                unsafe { cuda.update_node(self.executable.handle, *node, &shape.node(&parameter.as_ptr())) }?;
                held.clone_from(parameter);
            }
        }
        Ok(())
    }
}

enum Run {
    /// How many launches it has taken so far.
    Counted(usize),
    Made(Graph),
    Refused,
}

#[derive(Default)]
pub struct Starter {
    /// The grids that are held back. `parameters` also keeps the memory of earlier ones.
    shapes: Vec<Shape>,
    parameters: Vec<Vec<u8>>,
    runs: HashMap<Vec<Shape>, Run>,
    /// Whether the latest work was a grid. The first of a run starts at once, so that the GPU need not wait.
    is_in_run: bool,
    /// The first error of a grid that was held back.
    failure: Option<Error>,
}

impl Starter {
    /// Starts a grid, now or by the next [`Starter::flush`].
    ///
    /// # Safety
    /// The function has one parameter of this layout. It and its memory stay until the stream has run it.
    pub unsafe fn start(&mut self, cuda: &Cuda, stream: Handle, shape: Shape, parameter: &[u8]) -> Result<()> {
        if !std::mem::replace(&mut self.is_in_run, true) {
            // SAFETY: the caller's terms.
            return unsafe { shape.launch(cuda, parameter, stream) };
        }
        match self.parameters.get_mut(self.shapes.len()) {
            Some(spare) => parameter.clone_into(spare),
            None => self.parameters.push(parameter.to_vec()),
        }
        self.shapes.push(shape);
        if self.shapes.len() == MOST_HELD {
            self.submit(cuda, stream);
        }
        Ok(())
    }

    /// Starts all that is held back, which must precede any other work on the stream.
    pub fn flush(&mut self, cuda: &Cuda, stream: Handle) {
        self.submit(cuda, stream);
        self.is_in_run = false;
    }

    /// Whether all that was held back since the last call did start.
    pub fn take_outcome(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn submit(&mut self, cuda: &Cuda, stream: Handle) {
        let executable = self.prepare_graph(cuda);
        let mut grids = self.shapes.iter().zip(&self.parameters);
        // SAFETY: the terms of `start`.
        let result = unsafe {
            match executable {
                Some(executable) => cuda.launch_graph(executable, stream),
                None => grids.try_for_each(|(shape, parameter)| shape.launch(cuda, parameter, stream)),
            }
        };
        self.failure = self.failure.take().or(result.err());
        self.shapes.clear();
    }

    /// A graph that runs the held grids, if their run has earned one.
    fn prepare_graph(&mut self, cuda: &Cuda) -> Option<Handle> {
        let Self { shapes, parameters, runs, .. } = self;
        if shapes.len() < FEWEST_NODES {
            return None;
        }
        let Some(run) = runs.get_mut(shapes) else {
            make_room(runs);
            runs.insert(shapes.clone(), Run::Counted(shapes.len()));
            return None;
        };
        // SAFETY: the terms of `start`, and a graph is filed under its shapes.
        let prepared = unsafe {
            match run {
                Run::Counted(launches) if *launches < REPAYING_LAUNCHES => {
                    *launches += shapes.len();
                    Ok(())
                }
                Run::Counted(_) => Graph::new(cuda, shapes, parameters).map(|graph| *run = Run::Made(graph)),
                Run::Made(graph) => graph.update(cuda, shapes, parameters),
                Run::Refused => Ok(()),
            }
        };
        if let Err(error) = prepared {
            log!("a run of launches goes without a graph: {error}");
            *run = Run::Refused;
        }
        if let Run::Made(graph) = run { Some(graph.executable.handle) } else { None }
    }
}

/// Forgets the runs that have no graph, and if that frees too little, all.
fn make_room(runs: &mut HashMap<Vec<Shape>, Run>) {
    if runs.len() >= MOST_RUNS {
        runs.retain(|_, run| matches!(run, Run::Made(_)));
        if runs.len() > MOST_RUNS / 2 {
            runs.clear();
        }
    }
}
