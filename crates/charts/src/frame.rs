//! Where values fall in a drawing.

use crate::axis::Fitted;

/// The edges of a chart's plot, from the drawing's top left corner.
pub(crate) struct Edges {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

pub(crate) struct Frame {
    pub edges: Edges,
    pub x: Fitted,
    pub y: Fitted,
}

impl Frame {
    pub(crate) fn left(&self, x: f64) -> f64 {
        tenths(self.edges.left + self.x.share(x) * (self.edges.right - self.edges.left))
    }

    pub(crate) fn top(&self, y: f64) -> f64 {
        tenths(self.edges.bottom - self.y.share(y) * (self.edges.bottom - self.edges.top))
    }
}

pub(crate) fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
