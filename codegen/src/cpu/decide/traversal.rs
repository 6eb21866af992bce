//! Chooses the order in which a run of groups is walked, and so how long its rows are.

use super::orientation::SHORTEST_ROW;
use super::plan::Freedom;
use crate::analysis::{KernelFacts, Rules, Shape, Shapes, Structure};
use crate::cpu::input::{self, Input};
use crate::ir::{Function, Opcode};
use crate::primitive::Query;

/// The private memory of all lanes should stay within a level 2 cache.
const MOST_PRIVATE_BYTES: u64 = 256 << 10;
const MOST_LANES: u32 = 64;
/// The shortest rows that programs written for GPUs commonly ask for, in groups of one dimension and of several.
const USUAL_ROW: u32 = 32;
const USUAL_TILE_ROW: u32 = 16;
const NARROW_TILE_ROW: u32 = 8;

/// How the work-items of a run of groups are put in rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Traversal {
    /// Group after group, each by its own rows.
    #[default]
    Groups,
    /// As `Groups`, where rows are likely to be a slice or two, and many.
    Tiles,
    /// Group after group, each as one row.
    FlatGroups,
    /// Neighbouring groups that are one work-item wide, each in a lane.
    Bundles,
    /// The kernel cannot tell its group from the next, so their rows join: memory streams, and lanes fill up.
    Joined,
    /// As `Joined`, but a few columns at a time down all rows, as the rows read the same data.
    JoinedColumns,
}

impl Traversal {
    /// For a kernel that has not been flattened or bundled. `has_regions` says that work-items wait for each other.
    pub fn choose(kernel: Function, has_regions: bool) -> Traversal {
        let facts = KernelFacts::of(kernel);
        if !(has_regions || has_local_memory(kernel) || facts.asks(&[Query::LocalId, Query::GroupId], 0)) {
            Traversal::Joined
        } else if facts.asks(&[Query::LocalId], 1) {
            Traversal::Tiles
        } else {
            Traversal::Groups
        }
    }

    pub fn is_of_groups(self) -> bool {
        !matches!(self, Traversal::Joined | Traversal::JoinedColumns)
    }

    pub fn has_short_rows(self) -> bool {
        matches!(self, Traversal::Tiles | Traversal::Bundles | Traversal::JoinedColumns)
    }

    /// The lanes that rows are likely to fill, given their `width` if that is known.
    pub fn freedom(self, width: Option<u32>, has_regions: bool, private_bytes: u64) -> Freedom {
        let filled = match (self, width) {
            (_, Some(width)) if width < SHORTEST_ROW => 1,
            (_, Some(width @ 5..8)) => width.next_power_of_two(),
            (_, Some(width)) => (if width.is_power_of_two() { width } else { (width / 2).max(8) }).min(MOST_LANES),
            (Traversal::Joined | Traversal::JoinedColumns, None) => MOST_LANES,
            (Traversal::Tiles, None) => USUAL_TILE_ROW,
            (_, None) => USUAL_ROW,
        };
        Freedom::UpTo {
            most: 1 << u64::from(filled).min(MOST_PRIVATE_BYTES / private_bytes.max(1)).max(1).ilog2(),
            // Work-items that cooperate come in groups of some size.
            shortest_row: match (has_regions, self) {
                _ if self.is_of_groups() && width.is_some_and(|width| width.is_power_of_two()) => width.unwrap_or(1),
                (false, _) => 1,
                (true, Traversal::Tiles) => NARROW_TILE_ROW,
                (true, _) => USUAL_ROW,
            },
        }
    }
}

pub fn has_local_memory(kernel: Function) -> bool {
    kernel.instructions().any(|call| Input::of(call) == Some(Input::LocalMemory))
}

/// Whether a loop reads memory that differs from column to column but not from row to row, as a matrix product does.
pub fn rows_share_data(structure: &Structure) -> bool {
    let across_rows = |value| Input::of(value).map(|input| Shape::strided((input.id_dimension() == Some(1)).into()));
    let [rows, columns] = [&across_rows as &dyn Fn(_) -> _, &input::across_lanes]
        .map(|seed| Shapes::new(structure, &Rules::certain(seed)));
    structure.cfg.instructions_in_loops().filter(|load| load.is(Opcode::LLVMLoad)).any(|load| {
        load.ty().scalar_bits() > 0
            && load.operand(0).ty().address_space() != 0
            && rows.of(load).is_uniform()
            && !columns.of(load).is_uniform()
    })
}
