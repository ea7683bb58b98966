//! Folding a batch whose products share A or B into one larger product, which reads the shared matrix once.

use gemmcrowd_core::{Operand, PerOperand, Problem, Transpose, Transposes, limits};
use gemmcrowd_kernels::{BiasAxis, Call, Epilogue, Spacing};

use super::{Request, Validated};

impl Validated<'_> {
    pub(super) fn fold_batch(&mut self) {
        let request = self.request;
        if request.problem.batch == 1 || !request.has_product || request.call.has_list() {
            return;
        }
        if let Some(folded) = request.folded() {
            self.request = folded;
        } else if let Some(folded) = request.transposed().and_then(|transposed| transposed.folded()) {
            self.request = folded;
            self.buffers = self.buffers.swapped();
        }
    }
}

impl Request {
    /// With a shared A, the batch joins along n. With a shared B, it joins along m.
    fn folded(&self) -> Option<Self> {
        let Self { mut problem, mut call, .. } = *self;
        let (varying, axis) = match (call.stride(Operand::A), call.stride(Operand::B)) {
            (0, _) => (Operand::B, BiasAxis::Columns),
            (_, 0) => (Operand::A, BiasAxis::Rows),
            _ => return None,
        };
        // Each product takes the bias from its start again.
        if call.epilogue.bias == Some(axis) {
            return None;
        }
        let (length, k) = (problem.side(varying), problem.k);
        let joined = length.checked_mul(problem.batch).filter(|&size| size <= limits::DIMENSION)?;
        call.size = axis.pick([joined, problem.n, k], [problem.m, joined, k]);

        let mut is_along_k = problem.trans.is_k_major(varying);
        let transpose = axis.pick(&mut problem.trans.a, &mut problem.trans.b);
        // A contiguous vector that is stored as a row is also a column.
        if !is_along_k && length == 1 && call.leading[varying] == 1 {
            (*transpose, call.leading[varying], is_along_k) = (flipped(*transpose)?, k, true);
        }
        let extents = problem.extents();
        for (operand, joins_columns) in [(varying, is_along_k), (Operand::C, varying == Operand::B)] {
            let (stride, leading) = (self.call.stride(operand), &mut call.leading[operand]);
            if joins_columns && length == 1 {
                *leading = stride;
            }
            let (step, rows) = if joins_columns { (*leading, extents[operand].rows) } else { (1, joined) };
            let is_seamless = u64::from(stride) == u64::from(length) * u64::from(step);
            if !is_seamless || !(rows..=limits::DIMENSION).contains(leading) {
                return None;
            }
        }
        let call = Call { batch: 1, spacing: PerOperand::all(Spacing::Stride(0)), ..call };
        Some(Self { problem: problem.with_size(call.size), call, ..*self })
    }

    /// Where C is one contiguous row, the same call as Cᵀ = Bᵀ Aᵀ, whose C is a column.
    fn transposed(&self) -> Option<Self> {
        let Self { problem, call, .. } = *self;
        if problem.m != 1 || call.leading.c != 1 || problem.precision.has_weights() {
            return None;
        }
        let trans = Transposes { a: flipped(problem.trans.b)?, b: flipped(problem.trans.a)? };
        let problem = Problem { m: problem.n, n: 1, trans, ..problem };
        let call = Call {
            size: problem.size(),
            offsets: call.offsets.swapped(),
            leading: PerOperand { c: problem.m, ..call.leading.swapped() },
            spacing: call.spacing.swapped(),
            misalignment: call.misalignment.swapped(),
            epilogue: Epilogue { bias: call.epilogue.bias.map(BiasAxis::transposed), ..call.epilogue },
            ..call
        };
        Some(Self { problem, call, ..*self })
    }
}

/// No transpose conjugates without transposing.
fn flipped(transpose: Transpose) -> Option<Transpose> {
    match transpose {
        Transpose::N => Some(Transpose::T),
        Transpose::T => Some(Transpose::N),
        Transpose::C => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fastrand::Rng;
    use gemmcrowd_core::Precision;

    use super::*;

    /// For each multiplication, the positions of its two factors, of the element of C that it is added to, and of its bias.
    fn multiplications(Request { problem, call, .. }: &Request) -> HashSet<[u32; 4]> {
        let position = |operand: Operand, product: u32, row: u32, column: u32| {
            let (row, column) = if problem.trans.of(operand) == Transpose::N { (row, column) } else { (column, row) };
            call.offsets[operand] + product * call.stride(operand) + column * call.leading[operand] + row
        };
        let [m, n, k] = call.size;
        let positions = |index: u32| {
            let (i, j, l, product) = (index % m, index / m % n, index / m / n % k, index / m / n / k);
            let (a, b) = (position(Operand::A, product, i, l), position(Operand::B, product, l, j));
            [a, b, position(Operand::C, product, i, j), call.bias_offset_at(i, j)]
        };
        (0..m * n * k * call.batch).map(positions).collect()
    }

    #[test]
    fn a_folded_batch_makes_the_same_multiplications() {
        let (mut rng, mut kinds) = (Rng::with_seed(1), HashSet::new());
        for _ in 0..50_000 {
            let trans = ["nn", "nt", "tn", "tt"][rng.usize(..4)].parse().unwrap();
            let problem = Problem::new(Precision::S, [(); 3].map(|()| rng.u32(1..4)), trans).with_batch(2);
            let mut call = Call { offsets: PerOperand { a: 1, b: 2, c: 3 }, ..Call::tightly_packed(&problem) };
            call.epilogue.bias = BiasAxis::ALL.get(rng.usize(..3)).copied();
            for (operand, extent) in Operand::ALL.into_iter().zip(problem.extents()) {
                call.leading[operand] = extent.rows * rng.u32(1..3);
                let strides = [0, extent.rows, call.leading[operand] * extent.columns, rng.u32(..12)];
                call.spacing[operand] = Spacing::Stride(strides[rng.usize(..4)]);
            }
            let request = Request { problem, call, has_product: true, has_small_offsets: true };
            for (is_swapped, folded) in
                [(false, request.folded()), (true, request.transposed().and_then(|it| it.folded()))]
            {
                let Some(folded) = folded else { continue };
                let unswapped = |[a, b, c, bias]: [u32; 4]| if is_swapped { [b, a, c, bias] } else { [a, b, c, bias] };
                let made: HashSet<_> = multiplications(&folded).into_iter().map(unswapped).collect();
                assert_eq!(made, multiplications(&request), "{call:?} {trans}");
                assert!(
                    folded
                        .problem
                        .extents()
                        .into_iter()
                        .zip(folded.call.leading)
                        .all(|(it, leading)| it.rows <= leading)
                );
                kinds.insert((is_swapped, call.stride(Operand::A) == 0, trans));
            }
        }
        // Along n, along m, and along m by way of the transposed call, each for all four pairs of transposes.
        assert_eq!(kinds.len(), 12, "{kinds:?}");
    }
}
