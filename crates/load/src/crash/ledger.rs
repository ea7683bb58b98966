//! What the servers promised, against what the table holds.

use std::collections::HashMap;

use gemmcrowd_core::protocol::{Disposition, Verdict};
use uuid::Uuid;

use crate::report::Report;

pub(super) struct AcknowledgedBatch {
    pub ids: Vec<Uuid>,
    /// Two, if it went to both servers at once.
    pub receipts: Vec<Vec<Verdict>>,
    /// Answers to sending it again after it was acknowledged.
    pub repeats: Vec<Vec<Verdict>>,
}

/// How many rows have each id.
type Rows = HashMap<Uuid, usize>;

fn stored(receipt: &[Verdict]) -> impl Iterator<Item = Uuid> {
    receipt.iter().filter(|verdict| verdict.status == Disposition::Stored).map(|verdict| verdict.id)
}

fn tally(ids: impl Iterator<Item = Uuid>) -> Rows {
    let mut counts = Rows::new();
    for id in ids {
        *counts.entry(id).or_default() += 1;
    }
    counts
}

impl AcknowledgedBatch {
    fn answers(&self) -> impl Iterator<Item = &Vec<Verdict>> {
        self.receipts.iter().chain(&self.repeats)
    }

    fn present(&self, rows: &Rows) -> usize {
        self.ids.iter().filter(|id| rows.contains_key(id)).count()
    }

    /// A repeat would put a lost batch back, but its answer gives that away.
    fn was_lost(&self, rows: &Rows) -> bool {
        self.present(rows) < self.ids.len() || self.repeats.iter().any(|receipt| stored(receipt).next().is_some())
    }

    /// Likewise, a retry would complete half a batch.
    fn was_half_stored(&self, rows: &Rows) -> bool {
        let is_part = |count| (1..self.ids.len()).contains(&count);
        is_part(self.present(rows)) || self.answers().any(|receipt| is_part(stored(receipt).count()))
    }

    fn was_answered_stored_twice(&self) -> bool {
        tally(self.answers().flat_map(|receipt| stored(receipt))).values().any(|&count| count > 1)
    }

    /// The kill came between the commit and the answer.
    fn lost_its_first_answer(&self) -> bool {
        self.receipts.iter().all(|receipt| receipt.iter().all(|verdict| verdict.status == Disposition::Duplicate))
    }
}

pub(super) fn audit(ledger: &[AcknowledgedBatch], table: &[Uuid], report: &mut Report) {
    let rows = tally(table.iter().copied());
    let batches =
        |is_counted: &dyn Fn(&AcknowledgedBatch) -> bool| ledger.iter().filter(|batch| is_counted(batch)).count();
    report.note("Batches acknowledged", ledger.len() as f64);
    report.note("Batches acknowledged more than once", batches(&|batch| batch.answers().count() > 1) as f64);
    report.note("Batches committed whose answer was lost", batches(&AcknowledgedBatch::lost_its_first_answer) as f64);
    report.check_none("Batches lost", batches(&|batch| batch.was_lost(&rows)));
    report.check_none("Batches half stored", batches(&|batch| batch.was_half_stored(&rows)));
    report.check_none("Batches answered `stored` twice", batches(&AcknowledgedBatch::was_answered_stored_twice));
    let expected: usize = ledger.iter().map(|batch| batch.present(&rows)).sum();
    report.check_none("Rows beyond one for each id", table.len() - expected);
}

#[cfg(test)]
mod tests {
    use Disposition::{Duplicate, Stored};

    use super::*;

    type Answers<'a> = &'a [[Disposition; 2]];

    /// What the audit misses for one batch of the ids 0 and 1.
    fn missed(receipts: Answers, repeats: Answers, table: &[u128]) -> String {
        let ids = vec![Uuid::from_u128(0), Uuid::from_u128(1)];
        let verdict = |(&id, &status)| Verdict { id, status, reason: None };
        let [receipts, repeats] = [receipts, repeats]
            .map(|answers| answers.iter().map(|answer| ids.iter().zip(answer).map(verdict).collect()).collect());
        let (table, mut report) = (Vec::from_iter(table.iter().copied().map(Uuid::from_u128)), Report::default());
        audit(&[AcknowledgedBatch { ids, receipts, repeats }], &table, &mut report);
        report.verdict().err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn repeats_and_lost_answers_are_no_fault() {
        assert_eq!(missed(&[[Stored; 2], [Duplicate; 2]], &[[Duplicate; 2]], &[0, 1]), "");
        assert_eq!(missed(&[[Duplicate; 2]], &[], &[0, 1]), "");
    }

    #[test]
    fn a_loss_shows_even_after_a_repeat_mends_it() {
        assert_eq!(missed(&[[Stored; 2]], &[], &[]), "missed: Batches lost");
        assert_eq!(missed(&[[Duplicate; 2]], &[[Stored; 2]], &[0, 1]), "missed: Batches lost");
    }

    #[test]
    fn half_a_batch_shows_even_after_a_retry_completes_it() {
        assert_eq!(missed(&[[Stored; 2]], &[], &[0]), "missed: Batches lost; Batches half stored");
        assert_eq!(missed(&[[Duplicate, Stored]], &[], &[0, 1]), "missed: Batches half stored");
    }

    #[test]
    fn counting_twice_shows_in_the_answers_or_the_rows() {
        assert_eq!(missed(&[[Stored; 2]; 2], &[], &[0, 1]), "missed: Batches answered `stored` twice");
        for table in [[0, 1, 1], [0, 1, 2]] {
            assert_eq!(missed(&[[Stored; 2]], &[], &table), "missed: Rows beyond one for each id");
        }
    }
}
