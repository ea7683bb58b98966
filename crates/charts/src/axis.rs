//! Where values fall on an axis, and which of them get a tick.

use std::f64::consts::LOG2_10;

use chrono::DateTime;

#[derive(Debug, Clone)]
pub struct Axis {
    /// With its unit.
    pub label: String,
    pub scale: Scale,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Scale {
    /// From zero. An x axis without bars spans only its values.
    Linear,
    /// From zero, with whole numbers for ticks.
    Count,
    /// Logarithmic, with ticks at powers of two.
    Doubling,
    /// Logarithmic, with ticks at powers of ten.
    Tenfold,
    /// Seconds since 1970.
    Time,
    /// The values 0, 1, 2 and so on stand for these.
    Categories(Vec<String>),
}

impl Axis {
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale }
    }
}

const MOST_TICKS: f64 = 5.0;

/// An axis that is fitted to its data.
pub(crate) struct Fitted {
    is_logarithmic: bool,
    /// Both ends are after the logarithm, if there is one.
    start: f64,
    end: f64,
    pub ticks: Vec<Tick>,
}

#[derive(Clone)]
pub(crate) struct Tick {
    pub value: f64,
    pub label: String,
}

impl Fitted {
    pub(crate) fn new(scale: &Scale, values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        let low = values.iter().copied().reduce(f64::min).unwrap_or(1.0);
        let high = values.iter().copied().reduce(f64::max).unwrap_or(1.0);
        match scale {
            Scale::Linear => Self::from_zero(high, 0.0),
            Scale::Count => Self::from_zero(high, 1.0),
            Scale::Doubling => Self::doubling(low, high),
            Scale::Tenfold => Self::tenfold(low, high),
            Scale::Time => Self::time(low, high),
            Scale::Categories(names) => Self::categories(names),
        }
    }

    fn from_zero(high: f64, least_step: f64) -> Self {
        let step = round_step(high.max(1e-9) / MOST_TICKS).max(least_step);
        let end = (high / step).ceil().max(1.0) * step;
        let ticks = stepped(0.0, end, step).map(|value| Tick { value, label: decimal(value, step) }).collect();
        Self { is_logarithmic: false, start: 0.0, end, ticks }
    }

    fn doubling(low: f64, high: f64) -> Self {
        /// A value may lie half a doubling beyond the power of two that it rounds to.
        const MARGIN: f64 = 0.6;
        let (first, last) = (low.max(1.0).log2().round(), high.max(1.0).log2().round());
        let step = ((last - first) / (MOST_TICKS + 1.0)).ceil().max(1.0);
        let powers = stepped(first, last, step).filter(|&power| power <= last);
        let ticks = powers.map(|power| Tick { value: power.exp2(), label: binary(power as u32) }).collect();
        Self { is_logarithmic: true, start: first - MARGIN, end: last + MARGIN, ticks }
    }

    fn tenfold(low: f64, high: f64) -> Self {
        let first = low.max(1e-9).log10().floor();
        let last = high.max(1e-9).log10().ceil().max(first + 1.0);
        let step = ((last - first) / (MOST_TICKS + 1.0)).ceil();
        let values = stepped(first, last, step).filter(|&power| power <= last).map(|power| 10.0_f64.powi(power as i32));
        let ticks = values.map(|value| Tick { value, label: decimal(value, value) }).collect();
        Self { is_logarithmic: true, start: first * LOG2_10, end: last * LOG2_10, ticks }
    }

    fn time(low: f64, high: f64) -> Self {
        const MINUTE: f64 = 60.0;
        const DAY: f64 = 86_400.0;
        let margin = ((high - low) / 5.0).max(1.0);
        let format = match high - low {
            span if span < 10.0 * MINUTE => "%b %-d %T",
            span if span < 3.0 * DAY => "%b %-d %R",
            _ => "%F",
        };
        let values = if high - low < margin { vec![low] } else { vec![low, high] };
        let ticks = values.into_iter().map(|value| Tick { value, label: date(value, format) }).collect();
        Self { is_logarithmic: false, start: low - margin, end: high + margin, ticks }
    }

    fn categories(names: &[String]) -> Self {
        let ticks = names.iter().enumerate().map(|(index, name)| Tick { value: index as f64, label: name.clone() });
        Self { is_logarithmic: false, start: -0.5, end: names.len().max(1) as f64 - 0.5, ticks: ticks.collect() }
    }

    /// An axis of sizes: it spans only its values, and those are its ticks. `letter` is a letter's share of its length.
    pub(crate) fn to_sizes(scale: &Scale, values: impl Iterator<Item = f64>, letter: f64) -> Self {
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let mut fitted = Self::new(scale, values.iter().copied());
        if let (Scale::Linear | Scale::Doubling, Some(&low), Some(&high)) = (scale, values.first(), values.last()) {
            let (low, high) = if fitted.is_logarithmic { (low.log2(), high.log2()) } else { (low, high) };
            let margin = if high > low { (high - low) / 20.0 } else { 1.0 };
            fitted.start = low - margin;
            fitted.end = high + margin;
            fitted.ticks = values.into_iter().map(|value| Tick { value, label: size_label(value) }).collect();
        }
        fitted.thin(letter, !matches!(scale, Scale::Categories(_)));
        fitted
    }

    /// Keeps the ticks that have room, going outwards from the roundest so that 1K outlives 896.
    fn thin(&mut self, letter: f64, evenly: bool) {
        let widths: Vec<_> = self.ticks.iter().map(|tick| (tick.label.chars().count() + 1) as f64 * letter).collect();
        let widest = widths.iter().copied().fold(0.0, f64::max);
        let gap = |one: usize, other: usize| if evenly { widest } else { (widths[one] + widths[other]) / 2.0 };
        let roundest = (0..self.ticks.len()).max_by_key(|&index| (self.ticks[index].value as u64).trailing_zeros());
        let Some(roundest) = roundest else { return };
        let shares: Vec<_> = self.ticks.iter().map(|tick| self.share(tick.value)).collect();
        let mut kept = vec![roundest];
        for index in (0..roundest).rev().chain(roundest + 1..shares.len()) {
            if kept.iter().all(|&other| (shares[index] - shares[other]).abs() >= gap(index, other)) {
                kept.push(index);
            }
        }
        kept.sort_unstable();
        self.ticks = kept.into_iter().map(|index| self.ticks[index].clone()).collect();
    }

    /// From 0 at the start to 1 at the end.
    pub(crate) fn share(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.log2() } else { value };
        (value - self.start) / (self.end - self.start)
    }
}

/// From `from` to the step that is nearest to `to`.
fn stepped(from: f64, to: f64, step: f64) -> impl Iterator<Item = f64> {
    let steps = ((to - from) / step).round() as u32;
    (0..=steps).map(move |index| from + f64::from(index) * step)
}

fn date(seconds: f64, format: &str) -> String {
    DateTime::from_timestamp(seconds as i64, 0).map_or(String::new(), |time| time.format(format).to_string())
}

/// The least of 1, 2 and 5 times a power of ten that is not below `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10.0_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power)
}

fn decimal(tick: f64, step: f64) -> String {
    match step {
        _ if tick == 0.0 => "0".to_owned(),
        1e6.. => format!("{:.0}M", tick / 1e6),
        1e3.. => format!("{:.0}k", tick / 1e3),
        _ => format!("{tick:.*}", (-step.log10().floor()).max(0.0) as usize),
    }
}

/// A size as ticks show it, such as `1K` or `1025`.
pub fn size_label(value: f64) -> String {
    for (unit, suffix) in [(1_048_576.0, "M"), (1024.0, "K")] {
        if value >= unit && value % unit == 0.0 {
            return format!("{}{suffix}", value / unit);
        }
    }
    value.to_string()
}

fn binary(power: u32) -> String {
    match power {
        20.. => format!("{}M", 1_u64 << (power - 20).min(63)),
        10.. => format!("{}K", 1 << (power - 10)),
        _ => (1 << power).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> Vec<String> {
        Fitted::new(&scale, values.iter().copied()).ticks.into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_and_thinned() {
        assert_eq!(labels(Scale::Linear, &[48_700.0]), ["0", "10k", "20k", "30k", "40k", "50k"]);
        assert_eq!(labels(Scale::Linear, &[0.07]), ["0", "0.02", "0.04", "0.06", "0.08"]);
        assert_eq!(labels(Scale::Tenfold, &[0.25, 4000.0]), ["0.1", "1", "10", "100", "1k", "10k"]);
        assert_eq!(labels(Scale::Count, &[2.0]), ["0", "1", "2"]);
        assert_eq!(labels(Scale::Doubling, &[256.0, 4000.0]), ["256", "512", "1K", "2K", "4K"]);
        assert_eq!(labels(Scale::Doubling, &[1.0, 1_048_576.0]), ["1", "16", "256", "4K", "64K", "1M"]);
    }

    #[test]
    fn sizes_are_their_own_ticks_where_there_is_room() {
        let labels = |scale, values: Vec<f64>| -> Vec<_> {
            Fitted::to_sizes(&scale, values.into_iter(), 0.03).ticks.into_iter().map(|tick| tick.label).collect()
        };
        assert_eq!(labels(Scale::Linear, vec![2049.0, 2047.0, 2048.0]), ["2047", "2K", "2049"]);
        assert_eq!(labels(Scale::Doubling, vec![524_288.0, 2_097_152.0]), ["512K", "2M"]);
        let multiples = (1..=16).map(|count| f64::from(128 * count)).collect();
        assert_eq!(labels(Scale::Linear, multiples), ["128", "512", "896", "1280", "1664", "2K"]);
    }

    #[test]
    fn one_value_or_none_still_has_a_place() {
        for scale in [Scale::Linear, Scale::Count, Scale::Doubling, Scale::Tenfold, Scale::Time] {
            for values in [&[][..], &[1.0]] {
                assert!((0.0..=1.0).contains(&Fitted::new(&scale, values.iter().copied()).share(1.0)), "{scale:?}");
            }
        }
    }
}
