//! Several charts under one legend, as a file for a paper.

use crate::{
    Chart,
    canvas::{Anchor, Canvas, Xy},
    legend::Legend,
    panel,
    style::Styles,
    text::{LINE, shortened},
};

const COLUMNS: usize = 3;
/// The room for a panel's title.
const TITLE: f64 = 26.0;
const ROW: f64 = TITLE + panel::HEIGHT;

/// Panels in rows of three. Series with the same label look the same in all of them.
#[derive(Debug, Clone)]
pub struct Figure {
    /// A line above the legend, unless it is empty.
    pub heading: String,
    pub panels: Vec<Chart>,
}

pub(crate) struct Layout<'a> {
    figure: &'a Figure,
    styles: Styles<'a>,
    legend: Legend,
    legend_top: f64,
    pub(crate) size: Xy,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(figure: &'a Figure) -> Self {
        let width = panel::WIDTH * figure.panels.len().clamp(1, COLUMNS) as f64;
        let styles = Styles::new(&figure.panels);
        let legend = Legend::new(&styles, width);
        let legend_top = if figure.heading.is_empty() { 6.0 } else { 6.0 + LINE };
        let height = legend_top + legend.height() + ROW * figure.panels.len().div_ceil(COLUMNS) as f64;
        Self { figure, styles, legend, legend_top, size: (width, height) }
    }

    pub(crate) fn draw(&self, canvas: &mut impl Canvas) {
        let (Figure { heading, panels }, (width, _)) = (self.figure, self.size);
        if !heading.is_empty() {
            canvas.text(&shortened(heading, width), (width / 2.0, LINE), Anchor::Middle);
        }
        self.legend.draw(canvas, self.legend_top);
        let top = self.legend_top + self.legend.height() + TITLE;
        for (index, chart) in panels.iter().enumerate() {
            let offset = (panel::WIDTH * (index % COLUMNS) as f64, top + ROW * (index / COLUMNS) as f64);
            canvas.moved(offset, |canvas| {
                panel::draw_caption(canvas, &chart.title, -2.0);
                panel::draw(canvas, chart, &self.styles);
            });
        }
    }
}
