//! The launches around a kernel whose work-groups each own a tile of C: copies before it, a reduction after.

use gemmcrowd_core::{Precision, Problem};

use crate::plan::{
    expr::{Expr, Whole},
    recipe::{ALPHA, BATCH, BETA, K, M, Matrix, N, Recipe, Slot, Step, along_k, callers, gemm_arguments},
    schedule::BufferName,
    split::{Cut, Split},
    tiling::{Copying, Tiling},
};

const REALIGN_COLUMNS: u32 = 8;
/// The most local memory that `cl/transpose.cl` takes.
const TRANSPOSE_BYTES: u32 = 9 << 10;

impl Tiling {
    /// The most local memory that a launch besides the main kernel takes.
    pub(crate) fn helpers_local_bytes(&self, precision: Precision) -> u32 {
        let transposes = self.copies.iter().any(|copy| matches!(copy, Copying::Transposed { .. }));
        let reduction = self.group * self.vector * precision.accumulator_bytes();
        (u32::from(transposes) * TRANSPOSE_BYTES).max(reduction)
    }

    /// Adds all launches, and the shared source around a family's `sources`, which define `multiply_tile`.
    pub(crate) fn add_to(&self, recipe: &mut Recipe, problem: &Problem, band: u32, sources: &[&str]) {
        recipe.define([
            ("TILE_M", self.tile_m),
            ("TILE_N", self.tile_n),
            ("TILE_K", self.tile_k),
            ("GROUP", self.group),
            ("JOBS", self.jobs),
            ("BAND", band),
        ]);
        recipe.define_layout(self.along_k(problem));
        recipe.include(include_str!("../../cl/update.cl"));
        recipe.include(include_str!("../../cl/tiles.cl"));
        // Configs that differ only in how they split share one program.
        recipe.include(include_str!("../../cl/reduce.cl"));

        let [a, b] = [0, 1].map(|operand| self.stage(recipe, operand, problem));
        if recipe.steps.iter().any(|step| step.kernel == "realign") {
            recipe.define([("REALIGN_COLUMNS", REALIGN_COLUMNS)]);
            recipe.include(include_str!("../../cl/realign.cl"));
        }
        if recipe.steps.iter().any(|step| step.kernel == "transpose") {
            recipe.define([("TRANSPOSE_SIDE", transpose_side(problem.precision))]);
            recipe.include(include_str!("../../cl/transpose.cl"));
        }

        let tiles = Expr::M.div_ceil(self.tile_m) * Expr::N.div_ceil(self.tile_n) * Expr::Batch;
        let Cut { tiles: cut, slices } = self.split.cut(tiles.clone(), Expr::K);
        let (cut, slices) = (recipe.name("cut_tiles", cut), recipe.name("slices", slices));
        let whole = recipe.name("whole_tiles", tiles - cut.clone());
        let groups = (whole.clone() + cut.clone() * slices.clone()).div_ceil(self.jobs);
        // A kernel that never writes partial sums still needs some buffer for them.
        let partial_sums = match self.split {
            Split::Never => Slot::Buffer(BufferName::C),
            _ => Slot::Either(cut.clone(), BufferName::PartialSums, BufferName::C),
        };
        let division = [Slot::Int(whole), Slot::Int(slices.clone()), partial_sums];
        let arguments = [&gemm_arguments(&a, &b)[..], &division].concat();
        recipe.steps.push(Step::new("gemm", vec![(groups, self.group)], arguments));
        if self.split != Split::Never {
            self.add_reduction(recipe, problem.precision, Cut { tiles: cut, slices }, &division);
        }
        sources.iter().for_each(|source| recipe.include(source));
        recipe.include(include_str!("../../cl/gemm.cl"));
    }

    fn add_reduction(&self, recipe: &mut Recipe, precision: Precision, cut: Cut<Expr>, division: &[Slot]) {
        let Cut { tiles, slices } = cut;
        let sums = tiles.clone() * (self.tile_m * self.tile_n);
        recipe.scratch.push((BufferName::PartialSums, sums.clone() * slices.clone() * precision.accumulator_bytes()));
        // An item waits for memory once for every eight slices that it adds.
        let ways = (slices.clone() / 128).select(32, (slices / 16).select(4, 1)).at_most(self.group);
        let ways = recipe.name("ways", ways);
        let groups = (sums / self.vector * ways.clone()).div_ceil(self.group);
        let sizes = [M, N, K, BATCH, Slot::List, ALPHA, BETA];
        let arguments = [&sizes[..], &callers(2), division, &[Slot::Int(ways)]].concat();
        recipe.steps.push(Step { when: Some(tiles), ..Step::new("reduce", vec![(groups, self.group)], arguments) });
    }

    /// The operand as the main kernel gets it: the caller's, or a copy that this adds a step for.
    fn stage(&self, recipe: &mut Recipe, operand: usize, problem: &Problem) -> Matrix {
        let extent = [Expr::M, Expr::N][operand].clone();
        let (rows, columns) = if along_k(problem.trans)[operand] { (Expr::K, extent) } else { (extent, Expr::K) };
        let (copy, element_bytes) = ([BufferName::PackedA, BufferName::PackedB][operand], problem.precision.bytes());
        // A matrix that all products share is copied once.
        let stride = Expr::Stride(operand);
        let count = stride.clone().select(Expr::Batch, 1);
        let arguments = |pitch: &Expr| {
            let size = [Slot::Int(rows.clone()), Slot::Int(columns.clone()), Slot::Int(count.clone()), Slot::List];
            [&size[..], &callers(operand), &[Slot::Buffer(copy), Slot::Int(pitch.clone())]].concat()
        };

        match self.copies[operand] {
            Copying::Transposed { chunk } => {
                let (side, pitch) = (transpose_side(problem.precision), columns.clone().round_up(chunk));
                let squares = rows.clone().div_ceil(side) * columns.clone().div_ceil(side) * count.clone();
                let elements = pitch.clone() * rows.clone();
                recipe.scratch.push((copy, elements.clone() * count.clone() * element_bytes));
                recipe.steps.push(Step::new("transpose", vec![(squares, self.group)], arguments(&pitch)));
                [Slot::Buffer(copy), Slot::Int(0.into()), Slot::Int(pitch), Slot::Int(stride.select(elements, 0))]
            }
            // Only the call tells whether the operand lies on whole chunks, so each call decides about the copy.
            Copying::IfRagged { chunk: chunk @ 2.. } => {
                let (offset, leading) = (Expr::Offset(operand), Expr::Leading(operand));
                let ragged = Expr::StartBits(operand) % chunk + leading.clone() % chunk + rows.clone() % chunk;
                let ragged = recipe.name(["a_is_ragged", "b_is_ragged"][operand], ragged);
                let pitch = rows.clone().round_up(chunk);
                let items = pitch.clone() * columns.clone().div_ceil(REALIGN_COLUMNS) * count.clone();
                let elements = pitch.clone() * columns.clone();
                recipe.scratch.push((copy, ragged.clone().select(elements.clone() * count.clone() * element_bytes, 0)));
                recipe.steps.push(Step {
                    when: Some(ragged.clone()),
                    ..Step::new("realign", vec![(items.div_ceil(self.group), self.group)], arguments(&pitch))
                });
                [
                    Slot::Either(ragged.clone(), copy, BufferName::ALL[operand]),
                    Slot::Int(ragged.clone().select(0, offset)),
                    Slot::Int(ragged.clone().select(pitch, leading)),
                    Slot::Int(ragged.select(stride.clone().select(elements, 0), stride)),
                ]
            }
            Copying::IfRagged { .. } | Copying::Never { .. } | Copying::Packed { .. } => callers(operand),
        }
    }
}

/// Keeps the square within [`TRANSPOSE_BYTES`].
fn transpose_side(precision: Precision) -> u32 {
    if precision == Precision::Z { 16 } else { 32 }
}
