//! The launches of a kernel whose work-groups each compute a tile of C: copies, the main kernel, and the reduction.

use gemmcrowd_core::{Operand, Precision, Problem};

use crate::plan::{
    expr::{Expr, Integer},
    recipe::{ALPHA, BATCH, K, M, Matrix, N, Recipe, Slot, Step, callers, gemm_arguments, output_arguments},
    schedule::BufferName,
    split::{SplitK, SplitTiles},
    tiling::{Copying, Tiling},
};

const ENTRY_POINT: &str = include_str!("../../cl/gemm.cl");
const REALIGN_COLUMNS: u32 = 8;
/// The most local memory that `cl/transpose.cl` takes.
const TRANSPOSE_BYTES: u32 = 9 << 10;

impl Tiling {
    /// The most local memory that a launch besides the main kernel takes.
    pub(crate) fn helpers_local_bytes(&self, precision: Precision) -> u32 {
        let transposes = self.copies.into_iter().any(|copy| matches!(copy, Copying::Transposed { .. }));
        let reduction = self.group * self.vector * precision.accumulator_bytes();
        (u32::from(transposes) * TRANSPOSE_BYTES).max(reduction)
    }

    /// Adds all launches, and the shared source around a family's `sources`, which define `multiply_tile`.
    pub(crate) fn add_to(&self, recipe: &mut Recipe, problem: &Problem, band: u32, sources: &[&str]) {
        recipe.define([("TILE_M", self.tile_m), ("TILE_N", self.tile_n)]);
        self.add_launches(recipe, problem, band, sources);
        recipe.include(ENTRY_POINT);
    }

    /// The same, but the tile's size is passed in arguments and is no part of the program.
    pub(crate) fn add_with_run_time_tile(&self, recipe: &mut Recipe, problem: &Problem, band: u32, sources: &[&str]) {
        self.add_launches(recipe, problem, band, sources);
        recipe.include(ENTRY_POINT);
        self.pass_tile(recipe);
    }

    /// The same for `sources` that define `gemm` themselves, with further `arguments` at the end. It runs in at most
    /// `most_groups` persistent work-groups, which share out the jobs.
    pub(crate) fn add_persistent(
        &self,
        recipe: &mut Recipe,
        problem: &Problem,
        band: u32,
        sources: &[&str],
        most_groups: u32,
        arguments: &[Slot],
    ) {
        self.add_launches(recipe, problem, band, sources);
        self.pass_tile(recipe);
        for step in recipe.steps.iter_mut().filter(|step| step.kernel == "gemm") {
            step.groups[0].0 = step.groups[0].0.clone().at_most(most_groups);
            step.args.extend_from_slice(arguments);
        }
    }

    fn pass_tile(&self, recipe: &mut Recipe) {
        for step in recipe.steps.iter_mut().filter(|step| ["gemm", "reduce"].contains(&step.kernel)) {
            step.args.extend([self.tile_m, self.tile_n].map(|side| Slot::Int(side.into())));
        }
    }

    fn add_launches(&self, recipe: &mut Recipe, problem: &Problem, band: u32, sources: &[&str]) {
        recipe.define([("TILE_K", self.tile_k), ("GROUP", self.group), ("JOBS", self.jobs), ("BAND", band)]);
        recipe.define_layout(self.k_major(problem));
        recipe.include(include_str!("../../cl/epilogue.cl"));
        recipe.include(include_str!("../../cl/tiles.cl"));
        // The reduction is always included, so that Configs that differ only in split-K share one program.
        recipe.include(include_str!("../../cl/reduce.cl"));

        let [a, b] = Operand::INPUTS.map(|operand| self.stage(recipe, operand, problem));
        if recipe.steps.iter().any(|step| step.kernel.starts_with("realign")) {
            recipe.define([("REALIGN_COLUMNS", REALIGN_COLUMNS)]);
            recipe.include(include_str!("../../cl/realign.cl"));
        }
        if recipe.steps.iter().any(|step| step.kernel == "transpose") {
            recipe.define([("TRANSPOSE_SIDE", transpose_side(problem.precision))]);
            recipe.include(include_str!("../../cl/transpose.cl"));
        }

        let tiles = Expr::M.div_ceil(self.tile_m) * Expr::N.div_ceil(self.tile_n) * Expr::Batch;
        let SplitTiles { tiles: split_tiles, slices } = self.split.split_tiles(tiles.clone(), Expr::K);
        let (split_tiles, slices) = (recipe.name("split_tiles", split_tiles), recipe.name("slices", slices));
        let whole = recipe.name("whole_tiles", tiles - split_tiles.clone());
        let groups = (whole.clone() + split_tiles.clone() * slices.clone()).div_ceil(self.jobs);
        // Without split-K the argument is unused, but must still be a valid buffer.
        let partial_sums = match self.split {
            SplitK::Never => Slot::Buffer(BufferName::C),
            _ => Slot::Either(split_tiles.clone(), BufferName::PartialSums, BufferName::C),
        };
        let division = [Slot::Int(whole), Slot::Int(slices.clone()), partial_sums];
        let arguments = [&gemm_arguments(&a, &b)[..], &division].concat();
        recipe.steps.push(Step::new("gemm", vec![(groups, self.group)], arguments));
        if self.split != SplitK::Never {
            self.add_reduction(recipe, problem.precision, SplitTiles { tiles: split_tiles, slices }, &division);
        }
        sources.iter().for_each(|source| recipe.include(source));
    }

    fn add_reduction(&self, recipe: &mut Recipe, precision: Precision, split: SplitTiles<Expr>, division: &[Slot]) {
        let SplitTiles { tiles, slices } = split;
        let elements = tiles.clone() * (self.tile_m * self.tile_n);
        recipe
            .scratch
            .push((BufferName::PartialSums, elements.clone() * slices.clone() * precision.accumulator_bytes()));
        // A work-item has eight loads in flight, so with many slices several work-items share each vector.
        let ways = (slices.clone() / 128).select(32, (slices / 16).select(4, 1)).at_most(self.group);
        let ways = recipe.name("ways", ways);
        let groups = (elements / self.vector * ways.clone()).div_ceil(self.group);
        let sizes = [M, N, K, BATCH, Slot::List, ALPHA];
        let arguments = [&sizes[..], &output_arguments(), division, &[Slot::Int(ways)]].concat();
        recipe.steps.push(Step { when: Some(tiles), ..Step::new("reduce", vec![(groups, self.group)], arguments) });
    }

    /// The operand as the main kernel gets it: the caller's, or a copy that this adds a step for.
    fn stage(&self, recipe: &mut Recipe, operand: Operand, problem: &Problem) -> Matrix {
        let (side, copy, is_unaligned) = match operand {
            Operand::A => (Expr::M, BufferName::PackedA, "a_is_unaligned"),
            _ => (Expr::N, BufferName::PackedB, "b_is_unaligned"),
        };
        let (rows, columns) = if problem.trans.is_k_major(operand) { (Expr::K, side) } else { (side, Expr::K) };
        let element_bytes = problem.precision.unit_bytes(operand);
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
            // Alignment depends on the call's offsets and leading dimensions, so each call decides about the copy.
            Copying::IfUnaligned { chunk: chunk @ 2.. } => {
                let (offset, leading) = (Expr::Offset(operand), Expr::Leading(operand));
                let unaligned = Expr::StartBits(operand) % chunk + leading.clone() % chunk + rows.clone() % chunk;
                let unaligned = recipe.name(is_unaligned, unaligned);
                let pitch = rows.clone().round_up(self.realigned_multiple(chunk));
                let items = pitch.clone() * columns.clone().div_ceil(REALIGN_COLUMNS) * count.clone();
                let elements = pitch.clone() * columns.clone();
                recipe
                    .scratch
                    .push((copy, unaligned.clone().select(elements.clone() * count.clone() * element_bytes, 0)));
                let are_weights = operand == Operand::A && problem.precision.has_weights();
                let kernel = if are_weights { "realign_weights" } else { "realign" };
                recipe.steps.push(Step {
                    when: Some(unaligned.clone()),
                    ..Step::new(kernel, vec![(items.div_ceil(self.group), self.group)], arguments(&pitch))
                });
                [
                    Slot::Either(unaligned.clone(), copy, operand.into()),
                    Slot::Int(unaligned.clone().select(0, offset)),
                    Slot::Int(unaligned.clone().select(pitch, leading)),
                    Slot::Int(unaligned.select(stride.clone().select(elements, 0), stride)),
                ]
            }
            Copying::IfUnaligned { .. } | Copying::Never { .. } | Copying::Packed { .. } => callers(operand),
        }
    }
}

/// Keeps the square within [`TRANSPOSE_BYTES`].
fn transpose_side(precision: Precision) -> u32 {
    if precision == Precision::Z { 16 } else { 32 }
}
