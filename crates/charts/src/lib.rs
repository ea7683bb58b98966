//! Charts as SVG. Internal to gemmcrowd: it changes without notice.
//!
//! Marks carry classes and no styles, so a page's stylesheet colours them under a strict security policy.
//! Each has a title, which browsers show on hover. A [`Figure`] stands alone, so it carries its own colours.

mod axis;
mod draw;
mod figure;
mod frame;
#[cfg(feature = "pdf")]
mod pdf;

pub use axis::{Axis, Scale, size_label};
pub use figure::Figure;

/// Series beyond this many reuse the colours and markers of the first.
pub const SERIES_STYLES: usize = 5;

#[derive(Debug, Clone)]
pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Debug, Clone)]
pub struct Series {
    /// Shown in a legend, unless it is empty.
    pub label: String,
    pub mark: Mark,
    /// By rising x.
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Dots,
    Line,
    /// Each value holds until the next.
    Steps,
    /// Bars of this width in x, centred on their points.
    Bars(f64),
}

#[derive(Debug, Clone)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// A range of y, drawn as a whisker, or as a band along a figure's line.
    pub interval: Option<(f64, f64)>,
    /// What it stands for, and its value with the unit, both in words.
    pub label: String,
    pub value: String,
}

impl Point {
    fn hover(&self) -> String {
        format!("{}: {}", self.label, self.value)
    }

    /// The lower end of its interval, or else its y.
    fn low(&self) -> f64 {
        self.interval.map_or(self.y, |(low, _)| low)
    }

    fn high(&self) -> f64 {
        self.interval.map_or(self.y, |(_, high)| high)
    }
}
