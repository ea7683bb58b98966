//! Whether column-major matrices share a byte. The answer is exact, so that disjoint blocks of one matrix pass.
//!
//! Two matrices with one leading dimension overlap if and only if their spans intersect, and so do their rows, taken
//! as positions modulo the leading dimension. A single column can be given any leading dimension.

use std::collections::BTreeSet;

/// The bytes that one operand of a batch occupies. Its rows and leading dimension count bytes too.
pub(super) struct Footprint<'a> {
    /// Where its buffer begins, within the memory that it is compared in.
    pub base: u64,
    pub starts: Starts<'a>,
    /// What the starts count.
    pub unit_bytes: u64,
    pub rows: u64,
    pub columns: u64,
    pub leading: u64,
}

/// Where the matrices begin within their buffer.
#[derive(Clone, Copy)]
pub(super) enum Starts<'a> {
    Strided { offset: u32, stride: u32, count: u32 },
    Listed(&'a [u32]),
}

impl Footprint<'_> {
    /// From a matrix's first element to just past its last.
    fn span(&self) -> u64 {
        (self.columns - 1) * self.leading + self.rows
    }

    /// The starts of the lowest and the highest matrix.
    fn extremes(&self) -> [u64; 2] {
        let within_buffer = match self.starts {
            Starts::Strided { offset, stride, count } => {
                [offset.into(), u64::from(offset) + u64::from(count - 1) * u64::from(stride)]
            }
            Starts::Listed(offsets) => {
                [offsets.iter().min(), offsets.iter().max()].map(|it| it.map_or(0, |&it| it.into()))
            }
        };
        within_buffer.map(|start| self.base + start * self.unit_bytes)
    }

    fn sorted_starts(&self) -> Vec<u64> {
        let mut starts: Vec<_> = match self.starts {
            Starts::Strided { offset, stride, count } => {
                (0..count.into()).map(|product: u64| u64::from(offset) + product * u64::from(stride)).collect()
            }
            Starts::Listed(offsets) => offsets.iter().map(|&offset| u64::from(offset)).collect(),
        };
        starts.iter_mut().for_each(|start| *start = self.base + *start * self.unit_bytes);
        starts.sort_unstable();
        starts
    }

    /// Whether the rows of our matrix at `ours` meet those of one with so many `rows` at `theirs`.
    fn rows_meet(&self, ours: u64, theirs: u64, rows: u64) -> bool {
        (ours % self.leading + self.leading - self.lowest_row_meeting(theirs)) % self.leading < self.rows + rows - 1
    }

    /// Our matrices that begin in this row, or cyclically a little after it, meet the rows of one that begins at `start`.
    fn lowest_row_meeting(&self, start: u64) -> u64 {
        (start + self.leading - (self.rows - 1)) % self.leading
    }

    /// Whether two matrices of the batch share an element.
    pub(super) fn overlaps_itself(&self) -> bool {
        let bytes = |stride: u32| u64::from(stride) * self.unit_bytes;
        match self.starts {
            Starts::Strided { count: 1, .. } => false,
            // Matrices side by side in the columns of a larger one, such as attention's heads, take no loop.
            Starts::Strided { stride, count, .. }
                if bytes(stride) >= self.rows && bytes(stride) * u64::from(count) <= self.leading =>
            {
                false
            }
            // Evenly spaced matrices overlap only if the first overlaps another.
            Starts::Strided { stride, count, .. } => (1..count.into())
                .map(|product: u64| product * bytes(stride))
                .take_while(|&start| start < self.span())
                .any(|start| self.rows_meet(0, start, self.rows)),
            Starts::Listed(_) => {
                let starts = self.sorted_starts();
                // Each is compared with those before it.
                self.sweep(&starts, starts.iter().copied().zip(0..), self.rows)
            }
        }
    }

    /// Whether any of our matrices shares an element with any of the other's.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let ([our_first, our_last], [their_first, their_last]) = (self.extremes(), other.extremes());
        if our_last + self.span() <= their_first || their_last + other.span() <= our_first {
            return false;
        }
        let has_our_leading = other.leading == self.leading || other.columns == 1;
        if has_our_leading && our_first == our_last && their_first == their_last {
            return self.rows_meet(our_first, their_first, other.rows);
        }
        let (ours, mut theirs, mut their_span) = (self.sorted_starts(), other.sorted_starts(), other.span());
        let begin_before = |end: u64| ours.partition_point(|&start| start < end);
        theirs.dedup();
        if !has_our_leading {
            // Their matrices are compared column by column, but only those that reach into the span of one of ours.
            theirs.retain(|&start| {
                ours[..begin_before(start + their_span)].last().is_some_and(|it| it + self.span() > start)
            });
            let columns = |start: u64| (0..other.columns).map(move |column| start + column * other.leading);
            (theirs, their_span) = (theirs.into_iter().flat_map(columns).collect(), other.rows);
            theirs.sort_unstable();
        }
        self.sweep(&ours, theirs.iter().map(|&start| (start, begin_before(start + their_span))), other.rows)
    }

    /// Whether one of `theirs` overlaps one of `ours`. Both are sorted, and each of theirs comes with the number of ours
    /// that begin before it ends. The sweep keeps those of ours whose spans intersect the current one's, ordered by row.
    fn sweep(&self, ours: &[u64], mut theirs: impl Iterator<Item = (u64, usize)>, rows: u64) -> bool {
        let (mut window, mut first, mut end) = (BTreeSet::new(), 0, 0);
        let by_row = |index: usize| (ours[index] % self.leading, index);
        theirs.any(|(start, count)| {
            window.extend((end..count).map(by_row));
            end = count;
            while first < end && ours[first] + self.span() <= start {
                window.remove(&by_row(first));
                first += 1;
            }
            let nearest = window.range((self.lowest_row_meeting(start), 0)..).next().or(window.first());
            nearest.is_some_and(|&(row, _)| self.rows_meet(row, start, rows))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fastrand::Rng;

    use super::*;

    fn random<'a>(rng: &mut Rng, list: &'a [u32], leading: u64) -> Footprint<'a> {
        let strided = Starts::Strided { offset: rng.u32(..40), stride: rng.u32(..30), count: rng.u32(1..4) };
        let starts = if rng.bool() { strided } else { Starts::Listed(list) };
        let rows = rng.u64(1..=leading).min(rng.u64(1..=leading));
        Footprint { base: rng.u64(..9), starts, unit_bytes: rng.u64(1..3), rows, columns: rng.u64(1..4), leading }
    }

    fn elements(footprint: &Footprint) -> Vec<u64> {
        let Footprint { rows, columns, leading, .. } = *footprint;
        let matrix = |start| (0..rows * columns).map(move |index| start + index / rows * leading + index % rows);
        footprint.sorted_starts().into_iter().flat_map(matrix).collect()
    }

    #[test]
    fn overlap_is_found_exactly_where_an_element_is_shared() {
        let (mut rng, mut answers) = (Rng::with_seed(1), HashSet::new());
        for round in 0..30_000 {
            let lists = [(); 2].map(|()| (0..rng.u8(1..5)).map(|_| rng.u32(..70)).collect::<Vec<_>>());
            let leading = rng.u64(1..14);
            let their_leading = if rng.bool() { leading } else { rng.u64(1..14) };
            let (c, a) = (random(&mut rng, &lists[0], leading), random(&mut rng, &lists[1], their_leading));
            let written: HashSet<_> = elements(&c).into_iter().collect();
            let expected = [written.len() < elements(&c).len(), elements(&a).iter().any(|it| written.contains(it))];
            assert_eq!([c.overlaps_itself(), c.overlaps(&a)], expected, "in round {round}");
            answers.insert(expected);
        }
        assert_eq!(answers.len(), 4);
    }
}
