//! Charts as SVG and PDF. Internal to gemmcrowd: it changes without notice.
//!
//! A [`Chart`] goes into a page, and a [`Figure`] is a file of several. `panel` and `legend` draw both, on a canvas that
//! `svg` or `pdf` provides.

mod axis;
mod canvas;
mod figure;
mod legend;
mod panel;
#[cfg(feature = "pdf")]
mod pdf;
mod style;
mod svg;
mod text;

pub use axis::{Axis, Scale, size_label};
pub use figure::Figure;
pub use style::SERIES_STYLES;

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
    /// A range of y, drawn as a whisker, or as a band along a line.
    pub interval: Option<(f64, f64)>,
    /// What it stands for, and its value with the unit, both in words.
    pub label: String,
    pub value: String,
}

impl Point {
    /// The lower end of its interval, or else its y.
    fn low(&self) -> f64 {
        self.interval.map_or(self.y, |(low, _)| low)
    }

    fn high(&self) -> f64 {
        self.interval.map_or(self.y, |(_, high)| high)
    }
}
