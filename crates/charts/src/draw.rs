//! From a chart to SVG. A page holds dozens, so they are written straight out, without a tree of elements.

use std::{fmt, ops::Add};

use askama::Template;

use crate::{
    Chart, Mark, Point, SERIES_STYLES,
    axis::Fitted,
    frame::{Edges, Frame},
};

/// Small enough to be read unscaled on a phone.
const WIDTH: i32 = 360;
const HEIGHT: i32 = 230;
const LEFT: i32 = 54;
const RIGHT: i32 = WIDTH - 16;
const TOP: i32 = 10;
const BOTTOM: i32 = HEIGHT - 42;
const LEGEND_LINE: i32 = 17;
const LONGEST_LABEL: usize = 42;

/// Series differ in shape as well as in colour: a circle, a square, a triangle, a diamond, another triangle.
pub(crate) const MARKERS: [&str; SERIES_STYLES] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3.2-3.2h6.4v6.4h-6.4z",
    "m0-4.2 4 7h-8z",
    "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0 4.2 4-7h-8z",
];

/// Written to a tenth, as whole numbers, which print several times faster than floats.
#[derive(Clone, Copy)]
struct Pixels(f64);

impl Add<i32> for Pixels {
    type Output = Self;

    fn add(self, whole: i32) -> Self {
        Self(self.0 + f64::from(whole))
    }
}

impl fmt::Display for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, tenths) = (if self.0 < 0.0 { "-" } else { "" }, (self.0.abs() * 10.0).round() as u32);
        match tenths % 10 {
            0 => write!(f, "{sign}{}", tenths / 10),
            tenth => write!(f, "{sign}{}.{tenth}", tenths / 10),
        }
    }
}

struct Bar {
    left: Pixels,
    width: Pixels,
    height: Pixels,
}

#[derive(Template)]
#[template(path = "chart.svg")]
struct Drawing<'a> {
    chart: &'a Chart,
    frame: Frame,
}

impl Drawing<'_> {
    fn left(&self, x: f64) -> Pixels {
        Pixels(self.frame.left(x))
    }

    fn top(&self, y: f64) -> Pixels {
        Pixels(self.frame.top(y))
    }

    fn bar(&self, point: &Point, width: f64) -> Bar {
        let (from, to) = (self.frame.left(point.x - width / 2.0), self.frame.left(point.x + width / 2.0));
        let height = f64::from(BOTTOM) - self.frame.top(point.y);
        Bar { left: Pixels(from), width: Pixels((to - from - 1.0).max(1.0)), height: Pixels(height) }
    }

    /// The height with the legend's lines for so many series.
    fn height(&self, series: usize) -> i32 {
        let labelled = self.chart.series[..series].iter().filter(|series| !series.label.is_empty());
        HEIGHT + LEGEND_LINE * labelled.count() as i32
    }
}

/// An `svg` element, in which all text is escaped.
impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let xs = self.series.iter().flat_map(|series| {
            let half_width = if let Mark::Bars(width) = series.mark { width / 2.0 } else { 0.0 };
            series.points.iter().map(move |point| point.x + half_width)
        });
        let points = self.series.iter().flat_map(|series| &series.points);
        let ys = points.map(|point| point.high().max(point.y));
        let frame = Frame {
            edges: Edges { left: LEFT.into(), right: RIGHT.into(), top: TOP.into(), bottom: BOTTOM.into() },
            x: Fitted::new(&self.x.scale, xs),
            y: Fitted::new(&self.y.scale, ys),
        };
        Drawing { chart: self, frame }.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Axis, Scale, Series};

    fn chart(text: &str) -> String {
        let point = |x, y| Point { x, y, interval: Some((y - 10.0, y)), label: text.to_owned(), value: String::new() };
        let series =
            Series { label: text.to_owned(), mark: Mark::Line, points: vec![point(0.0, 50.0), point(1.0, 100.0)] };
        let names = Scale::Categories(vec![text.to_owned(); 2]);
        Chart {
            title: text.to_owned(),
            x: Axis::new(text, names),
            y: Axis::new(text, Scale::Linear),
            series: vec![series],
        }
        .to_string()
    }

    #[test]
    fn points_and_intervals_fall_where_the_axes_say() {
        let svg = chart("plain");
        assert!(svg.contains(r#"d="M126.5 99L271.5 10""#) && svg.contains("M122.5 116.8h8m-4 0V99"), "{svg}");
    }

    #[test]
    fn markup_stays_text() {
        let svg = chart("<script>\"' onload=\"x");
        assert!(!svg.contains("<script") && svg.contains(r#"aria-label="&#60;script&#62;&#34;"#), "{svg}");
    }
}
