//! Seeded inputs for one call, and the judgement of its output.

use gemmcrowd_core::{DeviceRecord, Failure, FailureKind, Operand, PerOperand, Precision, Problem};
use gemmcrowd_engine::elements::{GUARD_BYTES, decode, fill_randomly, is_poison};
use gemmcrowd_kernels::{Call, Epilogue};
use rayon::prelude::*;

use crate::{host_matrix::Placement, reference};

/// Rounding errors may reach this many times their typical size. The worst of 10⁷ elements summed in
/// order reaches about 6.
const ERROR_ALLOWANCE: f64 = 16.0;
/// Matrix units for half precision truncate each sum where others round it.
const TRUNCATION_ALLOWANCE: f64 = 4.0;
/// Errors of rounding toward zero do not cancel, as each has the sign of the sum so far. With k terms they come to a
/// typical 0.14 k^1.5 roundings, and this is six and a half times that.
const BIAS_ALLOWANCE: f64 = 0.9;
/// Matrix units add so many terms before they truncate.
const TERMS_AT_ONCE: f64 = 8.0;

pub struct Case {
    pub problem: Problem,
    pub call: Call,
    /// Real and imaginary parts.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    pub(crate) placements: PerOperand<Placement>,
    /// The whole buffers of A and B.
    inputs: (Vec<u8>, Vec<u8>),
    /// Empty if the call has none.
    pub bias: Vec<u8>,
    seed: u64,
    /// For kernels that compute beta C even where beta is 0.
    has_finite_c: bool,
    rounds_toward_zero: bool,
    expected: Vec<f64>,
}

impl Case {
    /// What is timed: alpha 1, beta 0, and tightly packed matrices between guards.
    pub fn timed(problem: Problem, seed: u64) -> Self {
        Self::fused(problem, Epilogue::NONE, seed)
    }

    /// The same with a bias or an activation.
    pub fn fused(problem: Problem, epilogue: Epilogue, seed: u64) -> Self {
        let offsets = PerOperand::from_fn(|operand| GUARD_BYTES as u32 / problem.precision.unit_bytes(operand));
        Self::new(problem, Call { offsets, epilogue, ..Call::tightly_packed(&problem) }, [1.0, 0.0], [0.0; 2], seed)
    }

    /// What a researcher's kernel can take: tightly packed matrices at the start of their buffers, and no NaN in C.
    pub(crate) fn plain(problem: Problem, alpha: [f64; 2], beta: [f64; 2], seed: u64) -> Self {
        Self { has_finite_c: true, ..Self::new(problem, Call::tightly_packed(&problem), alpha, beta, seed) }
    }

    pub fn new(problem: Problem, call: Call, alpha: [f64; 2], beta: [f64; 2], seed: u64) -> Self {
        let precision = problem.precision;
        let [alpha, beta] =
            [alpha, beta].map(|[real, imaginary]| [real, if precision.is_complex() { imaginary } else { 0.0 }]);
        let placements = PerOperand::from_fn(|operand| Placement {
            element: precision.element(operand),
            extent: problem.extents()[operand],
            offset: call.offsets[operand],
            leading: call.leading[operand],
            stride: call.stride(operand),
            batch: call.batch,
        });
        let inputs =
            (placements.a.random(seed.wrapping_mul(3)), placements.b.random(seed.wrapping_mul(3).wrapping_add(1)));
        let length = call.epilogue.bias.map_or(0, |axis| call.bias_offset + axis.pick(problem.m, problem.n));
        let mut bias = vec![0; (length * precision.unit_bytes(Operand::C)) as usize];
        fill_randomly(placements.c.element, &mut bias, &mut fastrand::Rng::with_seed(seed));
        let mut case = Self {
            problem,
            call,
            alpha,
            beta,
            placements,
            inputs,
            bias,
            seed,
            has_finite_c: false,
            rounds_toward_zero: false,
            expected: Vec::new(),
        };
        case.expected = reference::product(&case);
        if (alpha, beta, call.epilogue) != ([1.0, 0.0], [0.0; 2], Epilogue::NONE) {
            case.apply_epilogue();
        }
        case
    }

    /// The whole buffer of A or B.
    pub fn input(&self, input: Operand) -> &[u8] {
        if input == Operand::A { &self.inputs.0 } else { &self.inputs.1 }
    }

    /// The whole buffer of any operand before the call.
    pub fn initial(&self, operand: Operand) -> Vec<u8> {
        if operand == Operand::C { self.initial_c() } else { self.input(operand).to_vec() }
    }

    /// With the bound that this device's arithmetic deserves.
    pub fn on(self, device: &DeviceRecord) -> Self {
        // Double precision always rounds to the nearest.
        Self { rounds_toward_zero: device.rounds_toward_zero && !self.problem.precision.is_double(), ..self }
    }

    fn apply_epilogue(&mut self) {
        let mut bias = vec![0.0; self.bias.len() / self.problem.precision.unit_bytes(Operand::C) as usize];
        decode(self.placements.c.element, &self.bias, &mut bias);
        let (c, parts) = (self.initial_c(), self.problem.precision.parts() as usize);
        let times = |x: [f64; 2], y: [f64; 2]| [x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]];
        let (m, n) = (self.problem.m as usize, self.problem.n as usize);
        for (index, element) in self.expected.chunks_mut(parts).enumerate() {
            let (mut product, mut old) = ([0.0; 2], [0.0; 2]);
            product[..parts].copy_from_slice(element);
            if self.beta != [0.0; 2] {
                self.placements.c.read(&c, index / m / n, (index % m, index / m % n), &mut old[..parts]);
            }
            let (product, old) = (times(self.alpha, product), times(self.beta, old));
            let bias = bias.get(self.call.bias_offset_at((index % m) as u32, (index / m % n) as u32) as usize);
            let real = self.call.epilogue.activate(product[0] + old[0] + bias.unwrap_or(&0.0));
            element.copy_from_slice(&[real, product[1] + old[1]][..parts]);
        }
    }

    pub(crate) fn starts_poisoned(&self) -> bool {
        self.beta == [0.0; 2] && !self.has_finite_c
    }

    /// C's whole buffer before the call.
    pub fn initial_c(&self) -> Vec<u8> {
        let placement = &self.placements.c;
        if self.starts_poisoned() {
            placement.poisoned()
        } else {
            placement.random(self.seed.wrapping_mul(3).wrapping_add(2))
        }
    }

    /// The error that an element may have, as a fixed part and a part of its own size.
    ///
    /// A sum of k terms has a typical size of √k/3 here, and a relative error of √k roundings.
    fn bound(&self) -> (f64, f64) {
        let precision = self.problem.precision;
        let rounding = if precision.is_double() { f64::EPSILON } else { f32::EPSILON.into() } / 2.0;
        let terms = f64::from(self.problem.k * precision.parts());
        let [alpha, beta] = [self.alpha, self.beta].map(|[real, imaginary]| real.hypot(imaginary));
        // A bias is about 1, and so is an activation where its own error is the largest.
        let fused = f64::from(self.call.epilogue != Epilogue::NONE);
        let sums = ERROR_ALLOWANCE * rounding * (alpha * terms / 3.0 + beta + fused);
        let bias = BIAS_ALLOWANCE * rounding * alpha * terms.powf(1.5);
        let sums = match precision {
            _ if self.rounds_toward_zero => sums + bias,
            _ if precision.is_narrow() => TRUNCATION_ALLOWANCE * sums + bias / TERMS_AT_ONCE,
            _ => sums,
        };
        match precision {
            Precision::H => (sums + half::f16::MIN_POSITIVE_SUBNORMAL.to_f64(), half::f16::EPSILON.to_f64()),
            Precision::B => (sums, half::bf16::EPSILON.to_f64()),
            _ => (sums + f64::MIN_POSITIVE, 4.0 * rounding),
        }
    }

    /// Compares every element of C's buffer, and returns the worst error as a share of its bound.
    pub fn check(&self, c: &[u8]) -> Result<f64, Failure> {
        self.check_within(c, self.bound())
    }

    /// The same for a library that sums in the elements' own precision, which for halves is 8192 times as coarse.
    pub(crate) fn check_narrow_sums(&self, c: &[u8]) -> Result<f64, Failure> {
        let (fixed, relative) = self.bound();
        let coarseness = half::f16::EPSILON.to_f64() / f64::from(f32::EPSILON) / TRUNCATION_ALLOWANCE;
        self.check_within(
            c,
            (if self.problem.precision == Precision::H { coarseness * fixed } else { fixed }, relative),
        )
    }

    fn check_within(&self, c: &[u8], (fixed, relative): (f64, f64)) -> Result<f64, Failure> {
        let wrong = |detail: String| Failure::new(FailureKind::WrongResult, detail);
        let placement = &self.placements.c;
        if !is_poison(&c[..placement.offset_bytes()]) || !is_poison(&c[placement.end_bytes()..]) {
            return Err(wrong("it wrote outside C".into()));
        }
        let parts = self.problem.precision.parts() as usize;
        let height = self.problem.m as usize * parts;
        let check_column = |got: &mut Vec<f64>, (column, (bytes, expected)): (usize, (&[u8], &[f64]))| {
            if !is_poison(&bytes[placement.column_bytes()..]) {
                return Err(wrong(format!("it wrote past the end of column {column}")));
            }
            decode(placement.element, bytes, got);
            let mut worst = 0.0_f64;
            for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
                let share = (got - expected).abs() / (fixed + relative * expected.abs());
                if share > 1.0 || share.is_nan() {
                    return Err(wrong(format!("C[{}, {column}] is {got:e}, not {expected:e}", index / parts)));
                }
                worst = worst.max(share);
            }
            Ok(worst)
        };
        let check_product = |(product, (bytes, expected)): (usize, (&[u8], &[f64]))| {
            let (matrix, gap) = bytes.split_at(placement.matrix_bytes());
            let columns = matrix.par_chunks(placement.pitch_bytes()).zip(expected.par_chunks(height)).enumerate();
            let checked = columns.map_init(|| vec![0.0; height], check_column).try_reduce(|| 0.0, worse);
            match checked {
                _ if !is_poison(gap) => Err(wrong(format!("it wrote past the end of product {product}"))),
                Err(failure) if self.problem.batch > 1 => {
                    Err(wrong(format!("in product {product}, {}", failure.detail)))
                }
                checked => checked,
            }
        };
        let matrices = c[placement.offset_bytes()..placement.end_bytes()].par_chunks(placement.stride_bytes());
        let expected = self.expected.par_chunks(height * self.problem.n as usize);
        matrices.zip(expected).enumerate().map(check_product).try_reduce(|| 0.0, worse)
    }
}

fn worse(one: f64, other: f64) -> Result<f64, Failure> {
    Ok(one.max(other))
}

#[cfg(test)]
mod tests {
    use gemmcrowd_core::Transposes;
    use gemmcrowd_engine::elements::encode;

    use super::*;

    /// C as a plain single-precision loop computes it, with `term` in place of each product.
    fn computed(case: &Case, term: impl Fn(usize, f32, f32) -> f32) -> Vec<u8> {
        let add = |sum: f32, term: f32| {
            let (exact, nearest) = (f64::from(sum) + f64::from(term), sum + term);
            let overshoots = case.rounds_toward_zero && f64::from(nearest).abs() > exact.abs();
            f32::from_bits(nearest.to_bits() - u32::from(overshoots))
        };
        let [m, n, k] = case.problem.size().map(|size| size as usize);
        let read = |operand: Operand, count| {
            let mut reals = vec![0.0; count];
            case.placements[operand].read(case.input(operand), 0, (0, 0), &mut reals);
            reals
        };
        let (a, b) = (read(Operand::A, m * k), read(Operand::B, k * n));
        let mut sums = (0..m * n).map(|index| {
            (0..k)
                .map(|depth| term(depth, a[depth * m + index % m] as f32, b[index / m * k + depth] as f32))
                .fold(0.0, add)
        });
        let (mut c, placement) = (case.initial_c(), case.placements.c);
        encode(placement.element, &mut c[placement.offset_bytes()..placement.end_bytes()], || {
            sums.next().unwrap().into()
        });
        c
    }

    fn cases(precision: Precision) -> impl Iterator<Item = Case> {
        [1, 64, 4096, 65_536]
            .into_iter()
            .map(move |k| Case::timed(Problem::new(precision, [12, 9, k], Transposes::NN), 7))
    }

    #[test]
    fn plain_single_precision_passes_with_room_to_spare() {
        for case in cases(Precision::S).chain(cases(Precision::H)) {
            let error = case.check(&computed(&case, |_, a, b| a * b)).unwrap();
            assert!(error > 0.0 && error <= 0.5, "{}: {error}", case.problem);
        }
    }

    fn tf32(value: f32) -> f32 {
        f32::from_bits((value.to_bits() + 0x1000) & !0x1fff)
    }

    #[test]
    fn rounding_toward_zero_passes_only_where_the_device_does_that_and_hides_no_fault() {
        let embedded = DeviceRecord { rounds_toward_zero: true, ..DeviceRecord::default() };
        for k in [1, 275, 1064, 2048] {
            let usual = || Case::timed(Problem::new(Precision::S, [40, 30, k], Transposes::NN), 7);
            let case = usual().on(&embedded);
            let truncated = computed(&case, |_, a, b| a * b);
            assert!(case.check(&truncated).is_ok() && (k < 1064 || usual().check(&truncated).is_err()), "{k}");
            assert!(case.check(&computed(&case, |_, a, b| tf32(a) * tf32(b))).is_err(), "{k}");
            assert!(case.check(&computed(&case, |depth, a, b| if depth == 0 { 0.0 } else { a * b })).is_err(), "{k}");
        }
    }

    #[test]
    fn inputs_rounded_to_tf32_are_refused() {
        assert!(cases(Precision::S).all(|case| case.check(&computed(&case, |_, a, b| tf32(a) * tf32(b))).is_err()));
    }

    #[test]
    fn one_dropped_term_is_refused() {
        let dropped = |depth, a, b| if depth == 0 { 0.0 } else { a * b };
        assert!(
            cases(Precision::S).chain(cases(Precision::H)).all(|case| case.check(&computed(&case, dropped)).is_err())
        );
    }

    #[test]
    fn one_unwritten_element_or_one_write_outside_is_refused() {
        let case = cases(Precision::S).nth(1).unwrap();
        let (right, end) = (computed(&case, |_, a, b| a * b), case.placements.c.end_bytes());
        for (bytes, value, message) in
            [(end - 4..end, 0xff, "C[11, 8] is NaN"), (end..end + 1, 0, "outside C"), (0..1, 0, "outside C")]
        {
            let mut c = right.clone();
            c[bytes].fill(value);
            assert!(case.check(&c).unwrap_err().detail.contains(message));
        }
    }
}
