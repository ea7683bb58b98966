//! One chart's axes and series.

use crate::{
    Chart, Mark, Point, Series,
    axis::{Fitted, Tick},
    canvas::{Anchor, Canvas, Outline, Part, Xy},
    style::{Style, Styles},
    text::{LETTER, shortened},
};

/// Small enough to be read unscaled on a phone.
pub(crate) const WIDTH: f64 = 360.0;
pub(crate) const HEIGHT: f64 = 230.0;
const LEFT: f64 = 58.0;
const RIGHT: f64 = WIDTH - 18.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 42.0;

pub(crate) fn draw(canvas: &mut impl Canvas, chart: &Chart, styles: &Styles<'_>) {
    let styled: Vec<_> = chart.series.iter().filter_map(|series| Some((styles.of(series)?, series))).collect();
    let frame = Frame::new(chart, &styled);
    frame.draw_axes(canvas, chart);
    // Backwards, so that the first series lies on top.
    for &(style, series) in styled.iter().rev() {
        canvas.coloured(style.colour(), |canvas| frame.draw_series(canvas, series, style));
    }
}

/// A line of text that is centred over the plot.
pub(crate) fn draw_caption(canvas: &mut impl Canvas, text: &str, baseline: f64) {
    let middle = (LEFT + RIGHT) / 2.0;
    canvas.text(&shortened(text, 2.0 * (WIDTH - middle)), (middle, baseline), Anchor::Middle);
}

/// Where values fall in the panel.
struct Frame {
    x: Fitted,
    y: Fitted,
}

impl Frame {
    fn new(chart: &Chart, styled: &[(Style, &Series)]) -> Self {
        let points = || styled.iter().flat_map(|(_, series)| &series.points);
        let bar_width =
            styled.iter().find_map(|(_, series)| if let Mark::Bars(width) = series.mark { Some(width) } else { None });
        let x = match bar_width {
            Some(width) => Fitted::new(&chart.x.scale, points().map(|point| point.x + width / 2.0)),
            None => Fitted::to_sizes(&chart.x.scale, points().map(|point| point.x), LETTER / (RIGHT - LEFT)),
        };
        Self { x, y: Fitted::new(&chart.y.scale, points().map(|point| point.high().max(point.y))) }
    }

    fn place(&self, x: f64, y: f64) -> Xy {
        (self.left(x), self.top(y))
    }

    fn left(&self, x: f64) -> f64 {
        LEFT + self.x.share(x) * (RIGHT - LEFT)
    }

    fn top(&self, y: f64) -> f64 {
        BOTTOM - self.y.share(y) * (BOTTOM - TOP)
    }

    fn draw_axes(&self, canvas: &mut impl Canvas, chart: &Chart) {
        for Tick { value, label } in &self.y.ticks {
            let y = self.top(*value);
            canvas.shape(Part::Grid, Outline::Corners(&[(LEFT, y), (RIGHT, y)]), None);
            canvas.text(label, (LEFT - 6.0, y + 4.0), Anchor::End);
        }
        for Tick { value, label } in &self.x.ticks {
            let x = self.left(*value);
            canvas.shape(Part::Axis, Outline::Corners(&[(x, BOTTOM), (x, BOTTOM + 4.0)]), None);
            canvas.text(label, (x, BOTTOM + 17.0), Anchor::Middle);
        }
        canvas.shape(Part::Axis, Outline::Corners(&[(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)]), None);
        draw_caption(canvas, &chart.x.label, HEIGHT - 7.0);
        canvas.text(&chart.y.label, (14.0, (TOP + BOTTOM) / 2.0), Anchor::Upright);
    }

    fn draw_series(&self, canvas: &mut impl Canvas, Series { mark, points, .. }: &Series, style: Style) {
        if *mark == Mark::Line && points.len() > 1 {
            self.draw_band(canvas, points);
        } else {
            points.iter().for_each(|point| self.draw_whisker(canvas, point));
        }
        if matches!(mark, Mark::Line | Mark::Steps) && points.len() > 1 {
            let mut trace: Vec<Xy> = Vec::new();
            for (x, y) in points.iter().map(|point| self.place(point.x, point.y)) {
                let step = trace.last().filter(|_| *mark == Mark::Steps).map(|&(_, held)| (x, held));
                trace.extend(step.into_iter().chain([(x, y)]));
            }
            canvas.shape(Part::Trace, Outline::Corners(&trace), None);
        }
        for point in points {
            match mark {
                Mark::Bars(width) => self.draw_bar(canvas, point, *width),
                _ => style.draw_marker(canvas, self.place(point.x, point.y), Some(point)),
            }
        }
    }

    fn draw_band(&self, canvas: &mut impl Canvas, points: &[Point]) {
        if points.iter().any(|point| point.interval.is_some()) {
            let upper = points.iter().map(|point| self.place(point.x, point.high()));
            let lower = points.iter().rev().map(|point| self.place(point.x, point.low()));
            canvas.shape(Part::Band, Outline::Corners(&upper.chain(lower).collect::<Vec<_>>()), None);
        }
    }

    fn draw_whisker(&self, canvas: &mut impl Canvas, point: &Point) {
        if let Some((low, high)) = point.interval {
            let (x, low, high) = (self.left(point.x), self.top(low), self.top(high));
            let corners = [(x - 4.0, low), (x + 4.0, low), (x, low), (x, high), (x - 4.0, high), (x + 4.0, high)];
            canvas.shape(Part::Whisker, Outline::Corners(&corners), None);
        }
    }

    fn draw_bar(&self, canvas: &mut impl Canvas, point: &Point, width: f64) {
        let (left, top) = self.place(point.x - width / 2.0, point.y);
        // A pixel stays free between neighbours.
        let right = (self.left(point.x + width / 2.0) - 1.0).max(left + 1.0);
        let corners = [(left, BOTTOM), (left, top), (right, top), (right, BOTTOM)];
        canvas.shape(Part::Bar, Outline::Corners(&corners), Some(point));
    }
}
