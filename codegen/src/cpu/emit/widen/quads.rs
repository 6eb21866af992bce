//! Loads and stores of `float4` and the like: each lane's four words move as one, and are transposed in registers.

use super::Widener;
use crate::cpu::analyse::access::Access;
use crate::ir::Value;

impl Widener<'_> {
    /// Emits an access for which all lanes are on, given each lane's address.
    pub(super) fn emit_quads(&self, access: &Access, address_in: impl Fn(u32) -> Value) -> Vec<Value> {
        let (builder, quad) = (self.builder, access.element.vector(4));
        let addresses: Vec<Value> = (0..self.lanes).map(address_in).collect();
        // Row `n` holds lanes `n`, `n + 4` and so on, so that no shuffle has to leave its 128 bits.
        let row_addresses = |row: usize, part: usize| {
            addresses[row..].iter().step_by(4).map(move |&address| builder.offset_by(address, 16 * part as i64))
        };
        if access.is_load() {
            let load_row = |row, part| {
                let quads: Vec<Value> =
                    row_addresses(row, part).map(|address| builder.load(quad, address, access.alignment())).collect();
                builder.concatenate(&quads)
            };
            return (0..access.count as usize / 4)
                .flat_map(|part| self.transpose([0, 1, 2, 3].map(|row| load_row(row, part))))
                .collect();
        }
        for (part, columns) in self.vectors(access.instruction.operand(0)).chunks(4).enumerate() {
            for (row, quads) in self.transpose([0, 1, 2, 3].map(|column| columns[column])).into_iter().enumerate() {
                for (first, address) in (0..).step_by(4).zip(row_addresses(row, part)) {
                    builder.store(builder.permute(quads, first..first + 4), address, access.alignment());
                }
            }
        }
        Vec::new()
    }

    /// Transposes each 4 by 4 block of four vectors.
    pub(super) fn transpose(&self, [a, b, c, d]: [Value; 4]) -> [Value; 4] {
        let lanes = self.lanes as i32;
        // In `picks`, 0 to 3 are the block's elements in the first vector and 4 to 7 those in the second.
        let mix = |first: Value, second: Value, picks: [i32; 4]| {
            let source = |lane: i32| lane / 4 * 4 + picks[lane as usize % 4] % 4 + picks[lane as usize % 4] / 4 * lanes;
            self.builder.shuffle(first, second, (0..lanes).map(source))
        };
        let [low_ab, low_cd] = [(a, b), (c, d)].map(|(first, second)| mix(first, second, [0, 4, 1, 5]));
        let [high_ab, high_cd] = [(a, b), (c, d)].map(|(first, second)| mix(first, second, [2, 6, 3, 7]));
        let (front, back) = ([0, 1, 4, 5], [2, 3, 6, 7]);
        [
            mix(low_ab, low_cd, front),
            mix(low_ab, low_cd, back),
            mix(high_ab, high_cd, front),
            mix(high_ab, high_cd, back),
        ]
    }
}
