//! A Cholesky factor that grows by a row for each observation, which the linear algebra crates
//! offer only by copying it whole.

use super::dot;

/// Keeps a pivot positive when rounding would not.
const LEAST_PIVOT: f64 = 1e-9;

/// The lower triangle `L` of a matrix `K = L Lᵀ`.
#[derive(Default)]
pub(crate) struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Adds a row of `K`, given as its elements left of the diagonal, and that on it.
    pub(crate) fn push(&mut self, left: impl Iterator<Item = f64>, diagonal: f64) {
        let mut row = self.forward(left);
        row.push((diagonal - dot(&row, &row)).max(LEAST_PIVOT).sqrt());
        self.rows.push(row);
    }

    /// `L⁻¹ b`.
    pub(crate) fn forward(&self, b: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.rows.len() + 1);
        for element in b {
            solved.push(self.next_element(&solved, element));
        }
        solved
    }

    /// The element of `L⁻¹ b` that follows those `solved`, given that element of `b`.
    pub(crate) fn next_element(&self, solved: &[f64], element: f64) -> f64 {
        let row = &self.rows[solved.len()];
        (element - dot(row, solved)) / row[solved.len()]
    }

    /// `K⁻¹ b`.
    pub(crate) fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut solved = self.forward(b.iter().copied());
        for (i, row) in self.rows.iter().enumerate().rev() {
            solved[i] /= row[i];
            let known = solved[i];
            for (element, factor) in solved[..i].iter_mut().zip(row) {
                *element -= factor * known;
            }
        }
        solved
    }

    /// The lower triangle of `K⁻¹`, by rows.
    pub(crate) fn inverse(&self) -> Vec<Vec<f64>> {
        let columns: Vec<_> = (0..self.rows.len()).map(|j| self.inverse_factor_column(j)).collect();
        let mut inverse = Vec::new();
        for (i, column) in columns.iter().enumerate() {
            inverse.push((0..=i).map(|j| dot(column, &columns[j][i - j..])).collect());
        }
        inverse
    }

    /// Column `j` of `L⁻¹`, from the diagonal down.
    fn inverse_factor_column(&self, j: usize) -> Vec<f64> {
        let mut column = vec![self.rows[j][j].recip()];
        for (i, row) in self.rows.iter().enumerate().skip(j + 1) {
            column.push(-dot(&row[j..], &column) / row[i]);
        }
        column
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solving_and_inverting_undo_the_matrix() {
        let matrix = [[4.0, 2.0, 0.5], [2.0, 5.0, 1.0], [0.5, 1.0, 3.0]];
        let mut factor = Cholesky::default();
        for (i, row) in matrix.iter().enumerate() {
            factor.push(row[..i].iter().copied(), row[i]);
        }
        let inverse = factor.inverse();
        for (i, inverse_row) in inverse.iter().enumerate() {
            let unit: Vec<_> = (0..3).map(|j| f64::from(i == j)).collect();
            let column = factor.solve(&unit);
            assert!((0..3).all(|j| (dot(&matrix[j], &column) - unit[j]).abs() < 1e-12));
            assert!((0..=i).all(|j| (inverse_row[j] - column[j]).abs() < 1e-12));
        }
    }
}
