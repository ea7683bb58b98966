//! Several charts under one legend, as a file for a paper.

use svg::{
    Node,
    node::element::{Group, Path, Rectangle, SVG, Text, Title},
};

use crate::{
    Chart, Mark, Point, Series,
    axis::Fitted,
    draw::MARKERS,
    frame::{Edges, Frame, tenths},
};

pub(crate) const FONT: &str = "DejaVu Sans";
const FONT_SIZE: f64 = 10.0;
/// The width of a digit, and a little more than that of the average letter.
const LETTER: f64 = 0.64 * FONT_SIZE;

const COLUMNS: usize = 3;
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 220.0;
const LEFT: f64 = 54.0;
const RIGHT: f64 = WIDTH - 14.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = HEIGHT - 40.0;
const LINE: f64 = 16.0;
const MARGIN: f64 = 8.0;
/// A legend's sample of a line, with the space after it.
const SAMPLE: f64 = 28.0;
/// Okabe and Ito's, which the colour-blind can tell apart. With five markers, 35 series differ.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

/// Panels in rows of three. Series with the same label look the same in all of them.
///
/// [`Mark::Line`] gets a line and a band; every other mark is drawn as dots with whiskers.
#[derive(Debug, Clone)]
pub struct Figure {
    /// A line above the legend, unless it is empty.
    pub heading: String,
    pub panels: Vec<Chart>,
}

impl Figure {
    /// A standalone file, in which all text is escaped.
    pub fn svg(&self) -> String {
        let mut labels = Vec::new();
        for series in self.panels.iter().flat_map(|panel| &panel.series) {
            if !labels.contains(&series.label.as_str()) {
                labels.push(series.label.as_str());
            }
        }
        let width = WIDTH * self.panels.len().clamp(1, COLUMNS) as f64;
        let mut content = Group::new();
        let mut top = 0.0;
        if !self.heading.is_empty() {
            top += LINE;
            content.append(text(&shortened(&self.heading, width), width / 2.0, top, "middle"));
        }
        let (legend, lines) = legend(&labels, width);
        content.append(moved(legend, 0.0, top));
        top += LINE * lines as f64 + MARGIN / 2.0;
        for row in self.panels.chunks(COLUMNS) {
            for (column, chart) in row.iter().enumerate() {
                content.append(moved(panel(chart, &labels), WIDTH * column as f64, top));
            }
            top += HEIGHT;
        }
        let svg = SVG::new()
            .set("width", width)
            .set("height", top)
            .set("viewBox", (0, 0, width, top))
            .set("font-family", format!("{FONT}, sans-serif"))
            .set("font-size", FONT_SIZE)
            .add(Rectangle::new().set("width", width).set("height", top).set("fill", "#fff"))
            .add(content);
        format!("{svg}\n")
    }
}

/// With the number of its lines, each of which is centred.
fn legend(labels: &[&str], width: f64) -> (Group, usize) {
    let mut lines: Vec<(Group, f64)> = Vec::new();
    for (style, label) in labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
        let label = shortened(label, width - SAMPLE - 2.0 * MARGIN);
        let length = SAMPLE + LETTER * label.chars().count() as f64 + 2.0 * MARGIN;
        let (line, used) = lines.pop_if(|(_, used)| *used + length <= width - MARGIN).unwrap_or((Group::new(), 0.0));
        let line = line
            .add(stroke(format!("M{} -3.5h22", tenths(used)), colour(style), 1.4))
            .add(marker(style, tenths(used + 11.0), -3.5))
            .add(text(&label, used + SAMPLE, 0.0, "start"));
        lines.push((line, used + length));
    }
    let count = lines.len();
    let placed = lines
        .into_iter()
        .zip(1..)
        .map(|((line, used), row)| moved(line, (width - used) / 2.0 + MARGIN, LINE * f64::from(row)));
    (placed.fold(Group::new(), Group::add), count)
}

fn panel(chart: &Chart, labels: &[&str]) -> Group {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    let frame = Frame {
        edges: Edges { left: LEFT, right: RIGHT, top: TOP, bottom: BOTTOM },
        x: Fitted::to_sizes(&chart.x.scale, points().map(|point| point.x), LETTER / (RIGHT - LEFT)),
        y: Fitted::new(&chart.y.scale, points().map(|point| ends(point).1.max(point.y))),
    };
    let mut group = axes(&frame, chart);
    // Backwards, so that the first series lies on top.
    for series in chart.series.iter().rev() {
        let style = labels.iter().position(|label| *label == series.label).unwrap_or(0);
        group.append(marks(&frame, series, style));
    }
    group
}

fn axes(frame: &Frame, chart: &Chart) -> Group {
    let mut axes = Group::new();
    for (value, label) in &frame.y.ticks {
        let y = frame.top(*value);
        axes.append(stroke(format!("M{LEFT} {y}H{RIGHT}"), "#ddd", 0.6));
        axes.append(text(label, LEFT - 5.0, y + 3.5, "end"));
    }
    for (value, label) in &frame.x.ticks {
        let x = frame.left(*value);
        axes.append(stroke(format!("M{x} {BOTTOM}v4"), "#000", 0.8));
        axes.append(text(label, x, BOTTOM + 15.0, "middle"));
    }
    let middle = (LEFT + RIGHT) / 2.0;
    let room = 2.0 * (WIDTH - middle);
    axes.add(stroke(format!("M{LEFT} {TOP}V{BOTTOM}H{RIGHT}"), "#000", 0.8))
        .add(text(&shortened(&chart.title, room), middle, TOP - 9.0, "middle").set("font-size", FONT_SIZE + 1.0))
        .add(text(&shortened(&chart.x.label, room), middle, BOTTOM + 30.0, "middle"))
        .add(text(&chart.y.label, -(TOP + BOTTOM) / 2.0, 15.0, "middle").set("transform", "rotate(-90)"))
}

fn marks(frame: &Frame, series: &Series, style: usize) -> Group {
    let place = |point: &Point, y| format!("{} {}", frame.left(point.x), frame.top(y));
    let mut group = Group::new();
    if series.mark == Mark::Line && series.points.len() > 1 {
        if series.points.iter().any(|point| point.interval.is_some()) {
            let upper = series.points.iter().map(|point| place(point, ends(point).1));
            let lower = series.points.iter().rev().map(|point| place(point, ends(point).0));
            let outline = format!("M{}z", upper.chain(lower).collect::<Vec<_>>().join("L"));
            group.append(Path::new().set("d", outline).set("fill", colour(style)).set("fill-opacity", 0.2));
        }
        let trace: Vec<_> = series.points.iter().map(|point| place(point, point.y)).collect();
        group.append(stroke(format!("M{}", trace.join("L")), colour(style), 1.4).set("stroke-linejoin", "round"));
    } else {
        for point in series.points.iter().filter(|point| point.interval.is_some()) {
            let (low, high) = ends(point);
            let whisker = format!("M{}m-3 0h6m-3 0V{}m-3 0h6", place(point, low), frame.top(high));
            group.append(stroke(whisker, colour(style), 0.8));
        }
    }
    for point in &series.points {
        group.append(marker(style, frame.left(point.x), frame.top(point.y)).add(Title::new(legible(&point.hover))));
    }
    group
}

fn ends(point: &Point) -> (f64, f64) {
    point.interval.unwrap_or((point.y, point.y))
}

fn colour(style: usize) -> &'static str {
    COLOURS[style % COLOURS.len()]
}

fn marker(style: usize, x: f64, y: f64) -> Path {
    Path::new()
        .set("d", format!("M0 0{}", MARKERS[style % MARKERS.len()]))
        .set("transform", format!("translate({x} {y}) scale(0.75)"))
        .set("fill", colour(style))
}

fn stroke(path: String, colour: &str, width: f64) -> Path {
    Path::new().set("d", path).set("fill", "none").set("stroke", colour).set("stroke-width", width)
}

fn moved(group: Group, x: f64, y: f64) -> Group {
    group.set("transform", format!("translate({} {})", tenths(x), tenths(y)))
}

fn text(text: &str, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(legible(text)).set("x", tenths(x)).set("y", tenths(y)).set("text-anchor", anchor)
}

/// XML cannot hold these, even escaped.
fn legible(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// Cuts the middle, because names that are alike tend to differ at their ends.
fn shortened(text: &str, room: f64) -> String {
    let (letters, most) = (text.chars().collect::<Vec<_>>(), (room / LETTER) as usize);
    if letters.len() <= most {
        return text.to_owned();
    }
    let half = most.saturating_sub(1) / 2;
    letters[..half].iter().chain(&['…']).chain(&letters[letters.len() - half..]).collect()
}
