//! What charts are drawn with. SVG and PDF each write these few things in their own syntax.

use crate::Point;

pub(crate) const FONT: &str = "DejaVu Sans";
pub(crate) const FONT_SIZE: f64 = 12.0;
pub(crate) const BAND_OPACITY: f32 = 0.2;

/// Okabe and Ito's, which the colour-blind can tell apart.
pub(crate) const COLOURS: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];
pub(crate) const GRID_COLOUR: u32 = 0xdddddd;

/// From the top left corner.
pub(crate) type Xy = (f64, f64);

pub(crate) trait Canvas {
    /// What `draw` adds is moved by `offset`.
    fn moved(&mut self, offset: Xy, draw: impl FnOnce(&mut Self));

    /// The shapes that `draw` adds have this one of the [`COLOURS`].
    fn coloured(&mut self, colour: usize, draw: impl FnOnce(&mut Self));

    /// A viewer that can shows `hover`'s label and value under the pointer.
    fn shape(&mut self, part: Part, outline: Outline<'_>, hover: Option<&Point>);

    /// `at` is on the baseline.
    fn text(&mut self, text: &str, at: Xy, anchor: Anchor);
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Grid,
    Axis,
    Trace,
    Whisker,
    Band,
    Marker,
    Bar,
}

impl Part {
    /// Parts without one are filled.
    pub(crate) fn stroke_width(self) -> Option<f32> {
        match self {
            Self::Grid => Some(0.75),
            Self::Axis | Self::Whisker => Some(1.0),
            Self::Trace => Some(1.75),
            Self::Band | Self::Marker | Self::Bar => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Outline<'a> {
    /// Straight lines through these corners. Filling closes them.
    Corners(&'a [Xy]),
    Circle {
        centre: Xy,
        radius: f64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and read from the bottom up.
    Upright,
}
