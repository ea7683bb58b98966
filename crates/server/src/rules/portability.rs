//! How each device's winner for one problem does on the others, and which kernel serves them all best.

use std::collections::BTreeSet;

use gemmcrowd_core::{Config, FailureKind};

/// What the volunteers of one device found, when they tried another's winner.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Transferred {
    /// Its speed over that of the device's own entry, for those for whom it ran.
    pub share: Option<f64>,
    pub volunteers: i64,
    pub failures: i64,
    pub wrong_results: i64,
    pub commonest_failure: Option<FailureKind>,
}

/// One kernel on one device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cell {
    pub is_winner: bool,
    /// It has no volunteers if nobody tried it there.
    pub transferred: Transferred,
}

impl Cell {
    /// None is given if it failed for half of the volunteers or more.
    pub(crate) fn share(&self) -> Option<f64> {
        let Transferred { share, volunteers, failures, .. } = self.transferred;
        if self.is_winner { Some(1.0) } else { share.filter(|_| 2 * failures < volunteers) }
    }
}

/// What is known of one model under one stack.
#[derive(Default)]
pub(crate) struct Trials {
    pub winner: Option<Config>,
    pub others_winners: Vec<(Config, Transferred)>,
}

pub(crate) struct Row {
    pub config: Config,
    /// In the order of the devices.
    pub cells: Vec<Cell>,
}

impl Row {
    /// On the devices where it has one.
    pub(crate) fn least_share(&self) -> f64 {
        self.cells.iter().filter_map(Cell::share).fold(f64::INFINITY, f64::min)
    }

    pub(crate) fn unmeasured(&self) -> usize {
        self.cells.iter().filter(|cell| cell.share().is_none()).count()
    }

    /// Whether it can be called the best across devices: it has a share on several, and has failed for nobody.
    pub(crate) fn is_portable(&self) -> bool {
        self.cells.len() - self.unmeasured() > 1 && !self.has_failed()
    }

    fn has_failed(&self) -> bool {
        self.cells.iter().any(|cell| cell.transferred.failures > 0)
    }
}

/// A row for each kernel that any of them knows. The best across all comes first: one that failed for nobody, was
/// measured on the most devices, and has the greatest least share.
pub(crate) fn matrix(devices: &[Trials]) -> Vec<Row> {
    let known =
        devices.iter().flat_map(|it| it.winner.iter().chain(it.others_winners.iter().map(|(config, _)| config)));
    let row = |config: &Config| {
        let cell = |device: &Trials| Cell {
            is_winner: device.winner.as_ref() == Some(config),
            transferred: device.others_winners.iter().find(|it| it.0 == *config).map(|it| it.1).unwrap_or_default(),
        };
        Row { config: config.clone(), cells: devices.iter().map(cell).collect() }
    };
    let mut rows: Vec<_> = BTreeSet::from_iter(known).into_iter().map(row).collect();
    let doubts = |row: &Row| (row.has_failed(), row.unmeasured());
    rows.sort_by(|one, other| doubts(one).cmp(&doubts(other)).then(other.least_share().total_cmp(&one.least_share())));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_across_devices_failed_for_nobody_is_measured_on_all_and_loses_least_at_worst() {
        let [a, b, c, d] =
            ["a", "b", "c", "d"].map(|family| Config { family: family.into(), revision: 1, parameters: [].into() });
        let of_three =
            |share, failures| Transferred { share: Some(share), volunteers: 3, failures, ..Transferred::default() };
        let device = |winner: &Config, tried: &[(&Config, f64, i64)]| Trials {
            winner: Some(winner.clone()),
            others_winners: tried
                .iter()
                .map(|&(config, share, failures)| (config.clone(), of_three(share, failures)))
                .collect(),
        };
        let rows = matrix(&[
            device(&a, &[(&b, 0.7, 0), (&c, 0.9, 1), (&d, 0.99, 0)]),
            device(&b, &[(&a, 0.4, 0), (&c, 0.9, 2)]),
        ]);
        assert_eq!(rows.iter().map(|row| &row.config).collect::<Vec<_>>(), [&b, &a, &d, &c]);
        let shares = |row: &Row| [row.cells[0].share(), row.cells[1].share()];
        assert_eq!([shares(&rows[0]), shares(&rows[3])], [[Some(0.7), Some(1.0)], [Some(0.9), None]]);
        assert_eq!(rows.iter().map(Row::is_portable).collect::<Vec<_>>(), [true, true, false, false]);
    }
}
