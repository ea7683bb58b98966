//! How each device's winner for one problem does on the others, and which kernel serves them all best.

use gemmcrowd_core::Config;

/// One kernel on one device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    Winner,
    /// Its speed over that of the device's own winner.
    Share(f64),
    Fails,
    NotMeasured,
}

impl Cell {
    pub(crate) fn share(self) -> Option<f64> {
        match self {
            Self::Winner => Some(1.0),
            Self::Share(share) => Some(share),
            Self::Fails => Some(0.0),
            Self::NotMeasured => None,
        }
    }
}

/// What is known of one model under one stack.
#[derive(Default)]
pub(crate) struct Trials {
    pub winner: Option<Config>,
    /// Others' winners, without a share where they failed.
    pub guests: Vec<(Config, Option<f64>)>,
}

pub(crate) struct Row {
    pub config: Config,
    /// In the order of the devices.
    pub cells: Vec<Cell>,
}

impl Row {
    /// On the devices where it was measured.
    pub(crate) fn least_share(&self) -> f64 {
        self.cells.iter().filter_map(|cell| cell.share()).fold(f64::INFINITY, f64::min)
    }

    pub(crate) fn unmeasured(&self) -> usize {
        self.cells.iter().filter(|cell| **cell == Cell::NotMeasured).count()
    }
}

/// A row for each kernel that any of them knows. The best across all comes first: one that fails nowhere, was measured on
/// the most devices, and has the greatest least share.
pub(crate) fn matrix(devices: &[Trials]) -> Vec<Row> {
    let known = devices.iter().flat_map(|it| it.winner.iter().chain(it.guests.iter().map(|(config, _)| config)));
    let row = |config: &Config| {
        let cell = |device: &Trials| match device.guests.iter().find(|(guest, _)| guest == config) {
            _ if device.winner.as_ref() == Some(config) => Cell::Winner,
            Some((_, share)) => share.map_or(Cell::Fails, Cell::Share),
            None => Cell::NotMeasured,
        };
        Row { config: config.clone(), cells: devices.iter().map(cell).collect() }
    };
    let mut rows: Vec<_> = std::collections::BTreeSet::from_iter(known).into_iter().map(row).collect();
    let doubts = |row: &Row| (row.cells.contains(&Cell::Fails), row.unmeasured());
    rows.sort_by(|one, other| doubts(one).cmp(&doubts(other)).then(other.least_share().total_cmp(&one.least_share())));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_across_devices_is_measured_on_all_and_loses_least_at_worst() {
        let [a, b, c, d] =
            ["a", "b", "c", "d"].map(|family| Config { family: family.into(), revision: 1, parameters: [].into() });
        let device = |winner: &Config, guests: &[(&Config, Option<f64>)]| Trials {
            winner: Some(winner.clone()),
            guests: guests.iter().map(|(config, share)| ((*config).clone(), *share)).collect(),
        };
        let rows = matrix(&[
            device(&a, &[(&b, Some(0.7)), (&c, Some(0.9)), (&d, Some(0.99))]),
            device(&b, &[(&a, Some(0.4)), (&c, None)]),
        ]);
        assert_eq!(rows.iter().map(|row| &row.config).collect::<Vec<_>>(), [&b, &a, &d, &c]);
        assert_eq!(rows[0].cells, [Cell::Share(0.7), Cell::Winner]);
        assert_eq!(rows[2].cells, [Cell::Share(0.99), Cell::NotMeasured]);
    }
}
