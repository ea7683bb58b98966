//! What tells one series from another: a colour and a marker.

use crate::{
    Chart, Point, Series,
    canvas::{COLOURS, Canvas, Outline, Part, Xy},
};

const RADIUS: f64 = 3.2;
/// Around the origin: a square, a triangle, a diamond and another triangle. The first marker is a circle.
const POLYGONS: [&[Xy]; 4] = [
    &[(-3.0, -3.0), (3.0, -3.0), (3.0, 3.0), (-3.0, 3.0)],
    &[(0.0, -4.0), (3.7, 2.6), (-3.7, 2.6)],
    &[(0.0, -4.0), (4.0, 0.0), (0.0, 4.0), (-4.0, 0.0)],
    &[(0.0, 4.0), (3.7, -2.6), (-3.7, -2.6)],
];
const MARKERS: usize = 1 + POLYGONS.len();

/// No two of this many series have both colour and marker in common, because those two counts are coprime.
/// Further series are left out, and the legend says how many.
pub const SERIES_STYLES: usize = COLOURS.len() * MARKERS;

#[derive(Clone, Copy)]
pub(crate) struct Style(usize);

impl Style {
    pub(crate) fn colour(self) -> usize {
        self.0 % COLOURS.len()
    }

    pub(crate) fn draw_marker(self, canvas: &mut impl Canvas, (x, y): Xy, hover: Option<&Point>) {
        let Some(polygon) = (self.0 % MARKERS).checked_sub(1) else {
            return canvas.shape(Part::Marker, Outline::Circle { centre: (x, y), radius: RADIUS }, hover);
        };
        let corners: Vec<_> = POLYGONS[polygon].iter().map(|(right, down)| (x + right, y + down)).collect();
        canvas.shape(Part::Marker, Outline::Corners(&corners), hover);
    }
}

/// The first series with each label, in order. Series with one label share a style.
pub(crate) struct Styles<'a>(Vec<&'a Series>);

impl<'a> Styles<'a> {
    pub(crate) fn new(charts: &'a [Chart]) -> Self {
        let mut firsts: Vec<&Series> = Vec::new();
        for series in charts.iter().flat_map(|chart| &chart.series) {
            if firsts.iter().all(|first| first.label != series.label) {
                firsts.push(series);
            }
        }
        Self(firsts)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Style, &'a Series)> {
        (0..SERIES_STYLES).map(Style).zip(self.0.iter().copied())
    }

    pub(crate) fn of(&self, series: &Series) -> Option<Style> {
        self.iter().find(|(_, first)| first.label == series.label).map(|(style, _)| style)
    }

    pub(crate) fn left_out(&self) -> usize {
        self.0.len().saturating_sub(SERIES_STYLES)
    }
}
