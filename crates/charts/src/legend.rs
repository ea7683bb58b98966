//! The series' labels, each beside a sample of its style.

use crate::{
    Mark,
    canvas::{Anchor, Canvas, Outline, Part},
    style::{Style, Styles},
    text::{LETTER, LINE, shortened},
};

/// A sample's width, with the space after it.
const SAMPLE: f64 = 28.0;
const GAP: f64 = 12.0;

struct Entry {
    sample: Option<(Style, Mark)>,
    label: String,
}

impl Entry {
    fn width(&self) -> f64 {
        SAMPLE + LETTER * self.label.chars().count() as f64 + GAP
    }
}

pub(crate) struct Legend {
    lines: Vec<Vec<Entry>>,
    width: f64,
}

impl Legend {
    /// Fills each line with as many labels as fit.
    pub(crate) fn new(styles: &Styles<'_>, width: f64) -> Self {
        let labelled = styles.iter().filter(|(_, series)| !series.label.is_empty()).map(|(style, series)| Entry {
            sample: Some((style, series.mark)),
            label: shortened(&series.label, width - SAMPLE - GAP),
        });
        let left_out = (styles.left_out() > 0)
            .then(|| Entry { sample: None, label: format!("and {} more, not drawn", styles.left_out()) });
        let mut lines: Vec<Vec<Entry>> = Vec::new();
        for entry in labelled.chain(left_out) {
            match lines.last_mut() {
                Some(line) if line_width(line) + entry.width() <= width => line.push(entry),
                _ => lines.push(vec![entry]),
            }
        }
        Self { lines, width }
    }

    pub(crate) fn height(&self) -> f64 {
        LINE * self.lines.len() as f64
    }

    /// The lines share their left edge, and the longest is centred.
    pub(crate) fn draw(&self, canvas: &mut impl Canvas, top: f64) {
        let longest = self.lines.iter().map(|line| line_width(line)).fold(0.0, f64::max);
        for (line, row) in self.lines.iter().zip(0..) {
            let (mut left, middle) = ((self.width - longest + GAP) / 2.0, top + LINE * (f64::from(row) + 0.5));
            for entry in line {
                if let Some((style, mark)) = entry.sample {
                    canvas.coloured(style.colour(), |canvas| {
                        if matches!(mark, Mark::Line | Mark::Steps) {
                            canvas.shape(Part::Trace, Outline::Corners(&[(left, middle), (left + 22.0, middle)]), None);
                        }
                        style.draw_marker(canvas, (left + 11.0, middle), None);
                    });
                }
                canvas.text(&entry.label, (left + SAMPLE, middle + 4.0), Anchor::Start);
                left += entry.width();
            }
        }
    }
}

fn line_width(line: &[Entry]) -> f64 {
    line.iter().map(Entry::width).sum()
}
