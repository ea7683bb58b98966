//! Charts and figures as SVG. A page holds dozens, so they are written straight out, without a tree of elements.
//!
//! Colours are attributes, which a strict content security policy allows. A page's stylesheet overrides them by class.

use std::{
    fmt::{self, Display, Write},
    slice,
};

use crate::{
    Chart, Figure, Point,
    canvas::{Anchor, BAND_OPACITY, COLOURS, Canvas, FONT, FONT_SIZE, GRID_COLOUR, Outline, Part, Xy},
    figure::Layout,
    legend::Legend,
    panel,
    style::Styles,
    text::printable,
};

const OPENING: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" stroke-linejoin="round""#;

/// An `svg` element for a page, with the legend below it. All text is escaped.
impl Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let styles = Styles::new(slice::from_ref(self));
        let legend = Legend::new(&styles, panel::WIDTH);
        let mut svg = Svg::default();
        panel::draw(&mut svg, self, &styles);
        legend.draw(&mut svg, panel::HEIGHT);
        let (title, width, height) = (Escaped(&self.title), panel::WIDTH, panel::HEIGHT + legend.height());
        write!(f, r#"{OPENING} class="chart" role="img" aria-label="{title}" viewBox="0 0 {width} {height}">"#)?;
        write!(f, "{}</svg>", svg.0)
    }
}

impl Figure {
    /// A standalone file, in which all text is escaped.
    pub fn svg(&self) -> String {
        let layout = Layout::new(self);
        let mut svg = Svg::default();
        let (width, height) = layout.size;
        svg.add(format_args!(r#"{OPENING} width="{width}" height="{height}" viewBox="0 0 {width} {height}""#));
        svg.add(format_args!(r#" font-family="{FONT}, sans-serif" font-size="{FONT_SIZE}">"#));
        svg.add(format_args!(r##"<rect width="{width}" height="{height}" fill="#fff"/>"##));
        layout.draw(&mut svg);
        svg.0 + "</svg>\n"
    }
}

#[derive(Default)]
struct Svg(String);

impl Svg {
    fn add(&mut self, markup: impl Display) {
        write!(self.0, "{markup}").expect("writing to memory cannot fail");
    }
}

impl Canvas for Svg {
    fn moved(&mut self, (x, y): Xy, draw: impl FnOnce(&mut Self)) {
        self.add(format_args!("<g transform=\"translate({} {})\">\n", Pixels(x), Pixels(y)));
        draw(self);
        self.add("</g>\n");
    }

    fn coloured(&mut self, colour: usize, draw: impl FnOnce(&mut Self)) {
        self.add(format_args!(r##"<g class="s{colour}" color="#{:06x}" fill="currentColor">"##, COLOURS[colour]));
        draw(self);
        self.add("</g>\n");
    }

    fn shape(&mut self, part: Part, outline: Outline<'_>, hover: Option<&Point>) {
        let class = match part {
            Part::Grid | Part::Axis => "axis",
            Part::Trace => "trace",
            Part::Whisker => "whisker",
            Part::Band => "band",
            Part::Marker => "marker",
            Part::Bar => "bin",
        };
        self.add(format_args!(r#"<path class="{class}" d="{outline}""#));
        if let Some(width) = part.stroke_width() {
            self.add(format_args!(r#" fill="none" stroke-width="{width}""#));
        }
        match part {
            Part::Grid => self.add(format_args!(r##" stroke="#{GRID_COLOUR:06x}""##)),
            Part::Axis | Part::Trace | Part::Whisker => self.add(r#" stroke="currentColor""#),
            Part::Band => self.add(format_args!(r#" fill-opacity="{BAND_OPACITY}""#)),
            Part::Marker | Part::Bar => {}
        }
        match hover {
            Some(Point { label, value, .. }) => {
                self.add(format_args!("><title>{}: {}</title></path>", Escaped(label), Escaped(value)));
            }
            None => self.add("/>"),
        }
    }

    fn text(&mut self, text: &str, (x, y): Xy, anchor: Anchor) {
        let (x, y, attributes) = match anchor {
            Anchor::Start => (x, y, ""),
            Anchor::Middle => (x, y, r#" text-anchor="middle""#),
            Anchor::End => (x, y, r#" text-anchor="end""#),
            Anchor::Upright => (-y, x, r#" text-anchor="middle" transform="rotate(-90)""#),
        };
        self.add(format_args!("<text x=\"{}\" y=\"{}\"{attributes}>{}</text>\n", Pixels(x), Pixels(y), Escaped(text)));
    }
}

/// As a path's data.
impl Display for Outline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Corners(corners) => corners.iter().enumerate().try_for_each(|(index, &(x, y))| {
                write!(f, "{}{} {}", if index == 0 { 'M' } else { 'L' }, Pixels(x), Pixels(y))
            }),
            Self::Circle { centre: (x, y), radius } => {
                let (left, y, diameter, radius) = (Pixels(x - radius), Pixels(y), Pixels(2.0 * radius), Pixels(radius));
                write!(f, "M{left} {y}a{radius} {radius} 0 1 0 {diameter} 0a{radius} {radius} 0 1 0-{diameter} 0")
            }
        }
    }
}

/// Written to a tenth, as whole numbers, which print several times faster than floats.
struct Pixels(f64);

impl Display for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, tenths) = (if self.0 < 0.0 { "-" } else { "" }, (self.0.abs() * 10.0).round() as u32);
        match tenths % 10 {
            0 => write!(f, "{sign}{}", tenths / 10),
            tenth => write!(f, "{sign}{}.{tenth}", tenths / 10),
        }
    }
}

/// Text for an element, or for an attribute in double quotes.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            other => f.write_char(printable(other)),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{Axis, Mark, SERIES_STYLES, Scale, Series};

    fn chart(text: &str, mark: Mark) -> Chart {
        let point = |x, y| Point { x, y, interval: Some((y - 10.0, y)), label: text.into(), value: text.into() };
        Chart {
            title: text.into(),
            x: Axis::new(text, Scale::Categories(vec![text.into(); 2])),
            y: Axis::new(text, Scale::Linear),
            series: vec![Series { label: text.into(), mark, points: vec![point(0.0, 50.0), point(1.0, 100.0)] }],
        }
    }

    fn page_and_file(chart: Chart) -> [String; 2] {
        [chart.to_string(), Figure { heading: chart.title.clone(), panels: vec![chart] }.svg()]
    }

    #[test]
    fn points_and_intervals_fall_where_the_axes_say() {
        for (mark, expected) in [
            (Mark::Line, r#"class="trace" d="M129 99L271 10""#),
            (Mark::Line, r#"class="band" d="M129 99L271 10L271 27.8L129 116.8""#),
            (Mark::Steps, r#"class="trace" d="M129 99L271 99L271 10""#),
            (Mark::Dots, r#"class="whisker" d="M125 116.8L133 116.8L129 116.8L129 99L125 99L133 99""#),
            (Mark::Bars(1.0), r#"class="bin" d="M58 188L58 99L199 99L199 188""#),
        ] {
            for svg in page_and_file(chart("plain", mark)) {
                assert!(svg.contains(expected), "no {expected} in {svg}");
            }
        }
    }

    #[test]
    fn markup_stays_text() {
        for svg in page_and_file(chart("<b>\" on=\"&\u{1}", Mark::Line)) {
            assert!(svg.contains(">&lt;b&gt;&quot; on=&quot;&amp;\u{fffd}<"), "{svg}");
            assert!(!["<b>", "on=\"", "\u{1}"].iter().any(|raw| svg.contains(raw)), "{svg}");
        }
    }

    #[test]
    fn no_two_series_look_alike_and_those_left_out_are_counted() {
        let mut crowded = chart("plain", Mark::Dots);
        let first = crowded.series[0].clone();
        crowded.series = (0..40).map(|index| Series { label: index.to_string(), ..first.clone() }).collect();
        for svg in page_and_file(crowded) {
            // The series have the same points, so only their styles can make them differ.
            let drawn: Vec<_> = svg.lines().filter(|line| line.contains("<title>")).collect();
            assert_eq!((drawn.len(), HashSet::<&&str>::from_iter(&drawn).len()), (SERIES_STYLES, SERIES_STYLES));
            assert!(svg.contains("and 5 more, not drawn"), "{svg}");
        }
    }
}
