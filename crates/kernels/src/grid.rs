//! The launches around a kernel whose work-groups each own a tile of C: copies before it, a reduction after.

use gemmcrowd_core::{Precision, Problem, Transposes};

use crate::{
    BufferName, Recipe,
    expr::Expr,
    recipe::{ALPHA, BETA, M, Matrix, N, Slot, Step, along_k, callers, gemm_arguments},
    target::Target,
};

const REALIGN_COLUMNS: u32 = 8;
/// The most local memory that `cl/transpose.cl` takes.
const TRANSPOSE_BYTES: u32 = 9 << 10;

/// What `cl/tiles.cl` needs to know.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid {
    pub tile_m: u32,
    pub tile_n: u32,
    pub tile_k: u32,
    pub group: u32,
    /// Elements in one store to C.
    pub vector: u32,
    /// Elements in one load from A or B.
    pub chunk: u32,
    pub band: u32,
    pub split_k: u32,
    /// For A and B: transpose it first, if it is stored along k.
    pub transpose: [bool; 2],
}

impl Grid {
    /// For A and B, whether the main kernel finds it stored along k.
    pub(crate) fn along_k(&self, trans: Transposes) -> [bool; 2] {
        [0, 1].map(|operand| along_k(trans)[operand] && !self.transpose[operand])
    }

    /// The most local memory that a launch before the main kernel takes.
    pub(crate) fn copy_local_bytes(&self) -> u32 {
        if self.transpose.contains(&true) { TRANSPOSE_BYTES } else { 0 }
    }

    /// Adds the shared source and all launches. The family then includes its `gemm` kernel.
    pub(crate) fn add_to(&self, recipe: &mut Recipe, precision: Precision, trans: Transposes) {
        recipe.define([
            ("TILE_M", self.tile_m),
            ("TILE_N", self.tile_n),
            ("TILE_K", self.tile_k),
            ("GROUP", self.group),
            ("CHUNK", self.chunk),
            ("BAND", self.band),
            ("SPLIT_K", self.split_k),
        ]);
        recipe.define_layout(self.along_k(trans));
        recipe.include(include_str!("../cl/update.cl"));
        recipe.include(include_str!("../cl/tiles.cl"));

        let [a, b] = [0, 1].map(|operand| self.stage(recipe, operand, precision, trans));
        if recipe.steps.iter().any(|step| step.kernel == "realign") {
            recipe.define([("REALIGN_COLUMNS", REALIGN_COLUMNS)]);
            recipe.include(include_str!("../cl/realign.cl"));
        }
        if recipe.steps.iter().any(|step| step.kernel == "transpose") {
            recipe.define([("TRANSPOSE_SIDE", transpose_side(precision))]);
            recipe.include(include_str!("../cl/transpose.cl"));
        }

        let tiles = Expr::M.div_ceil(self.tile_m) * Expr::N.div_ceil(self.tile_n);
        let groups = vec![(tiles, self.group), (self.split_k.into(), 1)];
        let sums = if self.split_k == 1 { callers(2) } else { self.add_partial_sums(recipe, precision) };
        recipe.steps.push(Step::new("gemm", groups, gemm_arguments(&a, &b, &sums)));
        if self.split_k > 1 {
            self.add_reduction(recipe);
        }
    }

    /// Reserves a matrix of sums for each slice of k, and returns the first.
    fn add_partial_sums(&self, recipe: &mut Recipe, precision: Precision) -> Matrix {
        let pitch = Expr::M.round_up(self.vector);
        let bytes = pitch.clone() * Expr::N * (self.split_k * precision.accumulator_bytes());
        recipe.scratch.push((BufferName::PartialSums, bytes));
        [Slot::Buffer(BufferName::PartialSums), Slot::Int(0.into()), Slot::Int(pitch)]
    }

    fn add_reduction(&self, recipe: &mut Recipe) {
        let vectors = Expr::M.div_ceil(self.vector) * Expr::N;
        let arguments = [&[M, N, ALPHA, Slot::Buffer(BufferName::PartialSums), BETA][..], &callers(2)].concat();
        recipe.include(include_str!("../cl/reduce.cl"));
        recipe.steps.push(Step::new("reduce", vec![(vectors.div_ceil(self.group), self.group)], arguments));
    }

    /// The operand as the main kernel gets it: the caller's, or a copy that this adds a step for.
    fn stage(&self, recipe: &mut Recipe, operand: usize, precision: Precision, trans: Transposes) -> Matrix {
        let extent = [Expr::M, Expr::N][operand].clone();
        let stored_along_k = along_k(trans)[operand];
        let (rows, columns) = if stored_along_k { (Expr::K, extent) } else { (extent, Expr::K) };
        let copy = [BufferName::PackedA, BufferName::PackedB][operand];
        let arguments = |pitch: &Expr| {
            let size = [Slot::Int(rows.clone()), Slot::Int(columns.clone())];
            [&size[..], &callers(operand), &[Slot::Buffer(copy), Slot::Int(pitch.clone())]].concat()
        };

        if stored_along_k && self.transpose[operand] {
            let (side, pitch) = (transpose_side(precision), columns.clone().round_up(self.chunk));
            let squares = rows.clone().div_ceil(side) * columns.clone().div_ceil(side);
            recipe.scratch.push((copy, pitch.clone() * rows.clone() * precision.bytes()));
            recipe.steps.push(Step::new("transpose", vec![(squares, self.group)], arguments(&pitch)));
            return [Slot::Buffer(copy), Slot::Int(0.into()), Slot::Int(pitch)];
        }
        if self.chunk == 1 {
            return callers(operand);
        }
        // Only the call tells whether the operand lies on whole chunks, so each call decides about the copy.
        let (offset, leading) = (Expr::Offset(operand), Expr::Leading(operand));
        let ragged = offset.clone() % self.chunk + leading.clone() % self.chunk + rows.clone() % self.chunk;
        let pitch = rows.clone().round_up(self.chunk);
        let groups = pitch.clone().div_ceil(self.group) * columns.clone().div_ceil(REALIGN_COLUMNS);
        recipe.scratch.push((copy, ragged.clone().select(pitch.clone() * columns.clone() * precision.bytes(), 0)));
        recipe.steps.push(Step {
            when: Some(ragged.clone()),
            ..Step::new("realign", vec![(groups, self.group)], arguments(&pitch))
        });
        [
            Slot::Either(ragged.clone(), copy, BufferName::ALL[operand]),
            Slot::Int(ragged.clone().select(0, offset)),
            Slot::Int(ragged.select(pitch, leading)),
        ]
    }

    pub(crate) fn groups(&self, problem: &Problem) -> u64 {
        u64::from(problem.m.div_ceil(self.tile_m))
            * u64::from(problem.n.div_ceil(self.tile_n))
            * u64::from(self.split_k)
    }

    /// Elements in the copies of tightly packed A and B.
    pub(crate) fn copied_elements(&self, problem: &Problem) -> u64 {
        let copied = |operand: usize| {
            let shape = problem.shapes()[operand];
            let transposed = along_k(problem.trans)[operand] && self.transpose[operand];
            let (rows, columns) = if transposed { (shape.columns, shape.rows) } else { (shape.rows, shape.columns) };
            let is_copied = transposed || !rows.is_multiple_of(self.chunk);
            if is_copied { u64::from(rows.next_multiple_of(self.chunk)) * u64::from(columns) } else { 0 }
        };
        copied(0) + copied(1)
    }

    /// Rules out tiles far larger than the matrix, and splits that leave a slice little to do or that
    /// a device full of tiles does not need.
    pub(crate) fn suits(&self, target: &Target, smallest_tile: u32) -> bool {
        const MOST_GROUPS_PER_UNIT: u64 = 16;
        let problem = &target.problem;
        let snug = |tile: u32, size: u32| tile <= size.next_power_of_two().max(smallest_tile);
        let splits_well = problem.k / self.split_k >= 2 * self.tile_k
            && self.groups(problem) <= MOST_GROUPS_PER_UNIT * u64::from(target.compute_units);
        snug(self.tile_m, problem.m)
            && snug(self.tile_n, problem.n)
            && (self.split_k == 1 || splits_well)
            && self.copied_elements(problem) * u64::from(problem.precision.bytes()) <= problem.bytes()
    }

    /// The share of the device's work that is useful, once tiles overhang and the last round is part empty.
    pub(crate) fn utilisation(&self, target: &Target) -> f64 {
        let Problem { m, n, .. } = target.problem;
        let slots = self.groups(&target.problem).next_multiple_of(target.compute_units.into());
        f64::from(m) * f64::from(n) * f64::from(self.split_k) / (slots as f64 * f64::from(self.tile_m * self.tile_n))
    }

    /// A rough time, counted in terms of one output's sum. It only orders the first guesses.
    /// `efficiency` is the main loop's share of the peak on a full device.
    pub(crate) fn cost(&self, target: &Target, efficiency: f64) -> f64 {
        /// Filling the pipeline and writing a tile, in steps of the main loop.
        const OVERHEAD_STEPS: f64 = 4.0;
        /// One more launch on an idle device, in steps for a 128 x 128 tile on each compute unit.
        const LAUNCH_STEPS: f64 = 6.0;
        /// Items that a compute unit needs in order to hide latencies.
        const BUSY_ITEMS: f64 = 256.0;

        let problem = &target.problem;
        let units = f64::from(target.compute_units);
        let outputs = f64::from(problem.m) * f64::from(problem.n);
        let step_terms = f64::from(self.tile_k);
        let items_per_unit = (self.groups(problem) as f64 / units).ceil() * f64::from(self.group);
        let busy = (items_per_unit / BUSY_ITEMS).min(1.0).powf(0.25);
        let terms = f64::from(problem.k) + f64::from(self.split_k) * OVERHEAD_STEPS * step_terms;
        let copied = self.copied_elements(problem);
        let launches = u32::from(self.split_k > 1) + 2 * u32::from(copied > 0);
        let launch_steps = f64::from(launches) * LAUNCH_STEPS * 128.0 * 128.0 * units;
        // A copy reads and writes each element.
        let copy_steps = OVERHEAD_STEPS * 2.0 * copied as f64;
        let main_loop = terms / (self.utilisation(target) * efficiency * busy);
        main_loop + step_terms * (launch_steps + copy_steps) / outputs
    }
}

/// Keeps the square within [`TRANSPOSE_BYTES`].
fn transpose_side(precision: Precision) -> u32 {
    if precision == Precision::Z { 16 } else { 32 }
}
