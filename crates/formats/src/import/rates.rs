//! Holds the rates that a file states against the size that its results were given.

use gemmcrowd_core::Problem;

/// Rates are rounded, and some count the operations on alpha and beta too.
const TOLERANCE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Rates {
    agreeing: usize,
    disagreeing: usize,
    /// The first problem that disagrees, with the operations that its rate stands for.
    example: Option<(Problem, f64)>,
}

impl Rates {
    pub(super) fn add(&mut self, problem: &Problem, operations: Option<f64>) {
        let Some(operations) = operations else { return };
        // Some count a complex term as two operations, and others as eight.
        let two_a_term = 2.0 * problem.size().map(f64::from).iter().product::<f64>();
        if [problem.operations(), two_a_term].iter().any(|count| (operations / count - 1.0).abs() <= TOLERANCE) {
            self.agreeing += 1;
        } else {
            self.disagreeing += 1;
            self.example.get_or_insert((*problem, operations));
        }
    }

    /// A wrong size shows in all rates, so a few odd ones prove nothing.
    pub(super) fn contradiction(&self) -> Option<String> {
        let (problem, operations) = self.example.filter(|_| self.disagreeing > self.agreeing)?;
        let ratio = operations / problem.operations();
        let side = (operations / problem.with_size([1; 3]).operations()).cbrt();
        let amount = if ratio > 1.0 { format!("{ratio:.1} times") } else { format!("1/{:.1} of", 1.0 / ratio) };
        Some(format!(
            "the file's own rate stands for {amount} the work of {}, as a square of {side:.0} would have",
            problem.size_label()
        ))
    }
}
