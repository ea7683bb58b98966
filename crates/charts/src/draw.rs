//! From a chart to SVG.

use std::fmt;

use svg::{
    Node,
    node::element::{Group, Line, Path, Rectangle, SVG, Text, Title},
};

use crate::{
    Chart, Mark, Point, SERIES_STYLES, Series,
    axis::Fitted,
    frame::{Edges, Frame, tenths},
};

/// Small enough to be read unscaled on a phone.
const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 230.0;
const LEFT: f64 = 54.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 42.0;
const LEGEND_LINE: f64 = 17.0;
const LONGEST_LABEL: usize = 44;

/// Series differ in shape as well as in colour: a circle, a square, a triangle, a diamond, another triangle.
pub(crate) const MARKERS: [&str; SERIES_STYLES] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3.2-3.2h6.4v6.4h-6.4z",
    "m0-4.2 4 7h-8z",
    "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0 4.2 4-7h-8z",
];

fn axes(frame: &Frame, chart: &Chart) -> Group {
    let text = |text: &str, x: f64, y: f64, anchor| Text::new(text).set("x", x).set("y", y).set("text-anchor", anchor);
    let mut axes = Group::new().set("class", "axes");
    for (value, label) in &frame.y.ticks {
        let y = frame.top(*value);
        axes.append(Line::new().set("x1", LEFT).set("x2", RIGHT).set("y1", y).set("y2", y));
        axes.append(text(label, LEFT - 6.0, y + 4.0, "end"));
    }
    for (value, label) in &frame.x.ticks {
        let x = frame.left(*value);
        axes.append(Line::new().set("x1", x).set("x2", x).set("y1", BOTTOM).set("y2", BOTTOM + 4.0));
        axes.append(text(label, x, BOTTOM + 17.0, "middle"));
    }
    axes.add(text(&chart.x.label, (LEFT + RIGHT) / 2.0, HEIGHT - 6.0, "middle"))
        .add(text(&chart.y.label, -(TOP + BOTTOM) / 2.0, 12.0, "middle").set("transform", "rotate(-90)"))
}

fn marks(frame: &Frame, series: &Series, style: usize) -> Group {
    let mut group = Group::new().set("class", format!("series s{style}"));
    let place = |point: &Point| (frame.left(point.x), frame.top(point.y));
    let segment = |(index, (x, y))| match (index, series.mark) {
        (0, _) => format!("M{x} {y}"),
        (_, Mark::Steps) => format!("H{x}V{y}"),
        _ => format!("L{x} {y}"),
    };
    if matches!(series.mark, Mark::Line | Mark::Steps) {
        group.append(
            Path::new()
                .set("class", "trace")
                .set("d", series.points.iter().map(place).enumerate().map(segment).collect::<String>()),
        );
    }
    for point in &series.points {
        let ((x, y), hover) = (place(point), Title::new(&point.hover));
        if let Some((low, high)) = point.interval {
            group.append(
                Path::new()
                    .set("class", "whisker")
                    .set("d", format!("M{} {}h8m-4 0V{}m-4 0h8", x - 4.0, frame.top(low), frame.top(high))),
            );
        }
        if let Mark::Bars(width) = series.mark {
            let (from, to) = (frame.left(point.x - width / 2.0), frame.left(point.x + width / 2.0));
            group.append(
                Rectangle::new()
                    .set("x", from)
                    .set("y", y)
                    .set("width", tenths((to - from - 1.0).max(1.0)))
                    .set("height", tenths(BOTTOM - y))
                    .add(hover),
            );
        } else {
            group.append(marker(style, x, y).add(hover));
        }
    }
    group
}

fn marker(style: usize, x: f64, y: f64) -> Path {
    Path::new().set("class", "marker").set("d", format!("M{x} {y}{}", MARKERS[style]))
}

/// An `svg` element, in which all text is escaped.
impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let xs = self.series.iter().flat_map(|series| {
            let half_width = if let Mark::Bars(width) = series.mark { width / 2.0 } else { 0.0 };
            series.points.iter().map(move |point| point.x + half_width)
        });
        let ys = self
            .series
            .iter()
            .flat_map(|series| &series.points)
            .map(|point| point.interval.map_or(point.y, |(_, high)| high.max(point.y)));
        let frame = Frame {
            edges: Edges { left: LEFT, right: RIGHT, top: TOP, bottom: BOTTOM },
            x: Fitted::new(&self.x.scale, xs),
            y: Fitted::new(&self.y.scale, ys),
        };

        let mut svg = SVG::new()
            .set("class", "chart")
            .set("role", "img")
            .set("aria-label", self.title.as_str())
            .add(axes(&frame, self));
        let mut height = HEIGHT;
        for (index, series) in self.series.iter().enumerate() {
            let style = index % SERIES_STYLES;
            let mut group = marks(&frame, series, style);
            if !series.label.is_empty() {
                height += LEGEND_LINE;
                let label: String = series.label.chars().take(LONGEST_LABEL).collect();
                group = group
                    .add(marker(style, LEFT + 4.0, height - 9.0))
                    .add(Text::new(label).set("x", LEFT + 14.0).set("y", height - 5.0));
            }
            svg.append(group);
        }
        svg.set("viewBox", (0, 0, WIDTH, height)).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Axis, Scale};

    fn chart(text: &str) -> String {
        let point = |x, y| Point { x, y, interval: Some((y - 10.0, y)), hover: text.to_owned() };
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
        assert!(!svg.contains("<script") && svg.contains(r#"aria-label="&lt;script&gt;&quot;"#), "{svg}");
    }
}
