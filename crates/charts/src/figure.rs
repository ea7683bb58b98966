//! Several charts under one legend, as a file for a paper.

use svg::{
    Node,
    node::element::{Group, Path, Rectangle, SVG, Text, Title},
};

use crate::{
    Chart, Mark, Point, Series,
    axis::{Fitted, Tick},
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
        let lines = legend_lines(&labels, width);
        let legend_height = LINE * lines.len() as f64;
        content.append(moved(centred(lines, width), 0.0, top));
        top += legend_height + MARGIN / 2.0;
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

struct LegendLine {
    group: Group,
    width: f64,
}

/// Fills each line with as many labels as fit.
fn legend_lines(labels: &[&str], width: f64) -> Vec<LegendLine> {
    let mut lines: Vec<LegendLine> = Vec::new();
    for (style, label) in labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
        let label = shortened(label, width - SAMPLE - 2.0 * MARGIN);
        let length = SAMPLE + LETTER * label.chars().count() as f64 + 2.0 * MARGIN;
        let last_with_room = lines.pop_if(|line| line.width + length <= width - MARGIN);
        let mut line = last_with_room.unwrap_or(LegendLine { group: Group::new(), width: 0.0 });
        let left = line.width;
        line.group.append(stroke(format!("M{} -3.5h22", tenths(left)), colour(style), 1.4));
        line.group.append(marker(style, tenths(left + 11.0), -3.5));
        line.group.append(text(&label, left + SAMPLE, 0.0, "start"));
        line.width += length;
        lines.push(line);
    }
    lines
}

fn centred(lines: Vec<LegendLine>, width: f64) -> Group {
    let mut legend = Group::new();
    for (line, row) in lines.into_iter().zip(1..) {
        legend.append(moved(line.group, (width - line.width) / 2.0 + MARGIN, LINE * f64::from(row)));
    }
    legend
}

fn panel(chart: &Chart, labels: &[&str]) -> Group {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    let frame = Frame {
        edges: Edges { left: LEFT, right: RIGHT, top: TOP, bottom: BOTTOM },
        x: Fitted::to_sizes(&chart.x.scale, points().map(|point| point.x), LETTER / (RIGHT - LEFT)),
        y: Fitted::new(&chart.y.scale, points().map(|point| point.high().max(point.y))),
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
    for Tick { value, label } in &frame.y.ticks {
        let y = frame.top(*value);
        axes.append(stroke(format!("M{LEFT} {y}H{RIGHT}"), "#ddd", 0.6));
        axes.append(text(label, LEFT - 5.0, y + 3.5, "end"));
    }
    for Tick { value, label } in &frame.x.ticks {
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
            let upper = series.points.iter().map(|point| place(point, point.high()));
            let lower = series.points.iter().rev().map(|point| place(point, point.low()));
            let outline = format!("M{}z", upper.chain(lower).collect::<Vec<_>>().join("L"));
            group.append(Path::new().set("d", outline).set("fill", colour(style)).set("fill-opacity", 0.2));
        }
        let trace: Vec<_> = series.points.iter().map(|point| place(point, point.y)).collect();
        group.append(stroke(format!("M{}", trace.join("L")), colour(style), 1.4).set("stroke-linejoin", "round"));
    } else {
        for point in series.points.iter().filter(|point| point.interval.is_some()) {
            let whisker = format!("M{}m-3 0h6m-3 0V{}m-3 0h6", place(point, point.low()), frame.top(point.high()));
            group.append(stroke(whisker, colour(style), 0.8));
        }
    }
    for point in &series.points {
        group.append(
            marker(style, frame.left(point.x), frame.top(point.y)).add(Title::new(valid_in_xml(&point.hover()))),
        );
    }
    group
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
    Text::new(valid_in_xml(text)).set("x", tenths(x)).set("y", tenths(y)).set("text-anchor", anchor)
}

/// XML cannot hold these, even escaped.
fn valid_in_xml(text: &str) -> String {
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
