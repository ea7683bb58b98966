//! Figures as PDF.

mod font;

use std::{
    error::Error,
    io::{self, Write},
};

use flate2::{Compression, write::ZlibEncoder};
use font::Font;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, types::LineJoinStyle};

use crate::{
    Figure, Point,
    canvas::{Anchor, BAND_OPACITY, COLOURS, Canvas, FONT_SIZE, GRID_COLOUR, Outline, Part, Xy},
    figure::Layout,
};

const FONT_RESOURCE: Name = Name(b"Text");
const BAND_RESOURCE: Name = Name(b"Band");

impl Figure {
    /// One page of the figure's size, whose text can be selected and searched.
    pub fn pdf(&self) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        let layout = Layout::new(self);
        let (width, height) = (layout.size.0 as f32, layout.size.1 as f32);
        let mut canvas = Page { content: Content::new(), font: Font::new()? };
        // PDF's y points up, and a canvas's down.
        canvas.content.transform([1.0, 0.0, 0.0, -1.0, 0.0, height]).set_line_join(LineJoinStyle::RoundJoin);
        layout.draw(&mut canvas);

        let (mut pdf, mut next_id) = (Pdf::new(), Ref::new(1));
        let [catalog, pages, page, content, band] = [(); 5].map(|()| next_id.bump());
        let font = canvas.font.embed(&mut pdf, &mut next_id)?;
        pdf.catalog(catalog).pages(pages);
        pdf.pages(pages).kids([page]).count(1);
        pdf.ext_graphics(band).non_stroking_alpha(BAND_OPACITY);
        add_compressed(&mut pdf, content, &canvas.content.finish())?;
        let mut page = pdf.page(page);
        page.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(content);
        let mut resources = page.resources();
        resources.fonts().pair(FONT_RESOURCE, font);
        resources.ext_g_states().pair(BAND_RESOURCE, band);
        resources.finish();
        page.finish();
        Ok(pdf.finish())
    }
}

fn add_compressed(pdf: &mut Pdf, id: Ref, bytes: &[u8]) -> io::Result<()> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    pdf.stream(id, &encoder.finish()?).filter(Filter::FlateDecode);
    Ok(())
}

struct Page {
    content: Content,
    font: Font,
}

impl Page {
    /// Changes that `draw` makes to the graphics state end with it.
    fn scoped(&mut self, draw: impl FnOnce(&mut Self)) {
        self.content.save_state();
        draw(self);
        self.content.restore_state();
    }

    fn set_colour(&mut self, colour: u32) {
        let [_, red, green, blue] = colour.to_be_bytes().map(|part| f32::from(part) / 255.0);
        self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue);
    }

    fn add_outline(&mut self, outline: Outline<'_>) {
        match outline {
            Outline::Corners(corners) => {
                for (index, &(x, y)) in corners.iter().enumerate() {
                    let add = if index == 0 { Content::move_to } else { Content::line_to };
                    add(&mut self.content, x as f32, y as f32);
                }
            }
            Outline::Circle { centre, radius } => {
                // PDF has no arcs. A cubic curve follows a quarter circle if its handles are 0.5523 radii long.
                let (x, y, radius, handle) = (centre.0 as f32, centre.1 as f32, radius as f32, 0.5523 * radius as f32);
                self.content
                    .move_to(x + radius, y)
                    .cubic_to(x + radius, y + handle, x + handle, y + radius, x, y + radius)
                    .cubic_to(x - handle, y + radius, x - radius, y + handle, x - radius, y)
                    .cubic_to(x - radius, y - handle, x - handle, y - radius, x, y - radius)
                    .cubic_to(x + handle, y - radius, x + radius, y - handle, x + radius, y);
            }
        }
    }
}

impl Canvas for Page {
    fn moved(&mut self, (x, y): Xy, draw: impl FnOnce(&mut Self)) {
        self.scoped(|page| {
            page.content.transform([1.0, 0.0, 0.0, 1.0, x as f32, y as f32]);
            draw(page);
        });
    }

    fn coloured(&mut self, colour: usize, draw: impl FnOnce(&mut Self)) {
        self.scoped(|page| {
            page.set_colour(COLOURS[colour]);
            draw(page);
        });
    }

    fn shape(&mut self, part: Part, outline: Outline<'_>, _hover: Option<&Point>) {
        self.scoped(|page| {
            if part == Part::Grid {
                page.set_colour(GRID_COLOUR);
            } else if part == Part::Band {
                page.content.set_parameters(BAND_RESOURCE);
            }
            if let Some(width) = part.stroke_width() {
                page.content.set_line_width(width);
                page.add_outline(outline);
                page.content.stroke();
            } else {
                page.add_outline(outline);
                page.content.fill_nonzero();
            }
        });
    }

    fn text(&mut self, text: &str, (x, y): Xy, anchor: Anchor) {
        let (glyphs, ems) = self.font.encode(text);
        let (x, y, width) = (x as f32, y as f32, ems * FONT_SIZE as f32);
        // Each matrix undoes the page's flip, or the letters would be mirrored.
        let matrix = match anchor {
            Anchor::Start => [1.0, 0.0, 0.0, -1.0, x, y],
            Anchor::Middle => [1.0, 0.0, 0.0, -1.0, x - width / 2.0, y],
            Anchor::End => [1.0, 0.0, 0.0, -1.0, x - width, y],
            Anchor::Upright => [0.0, -1.0, -1.0, 0.0, x, y + width / 2.0],
        };
        self.content.begin_text().set_font(FONT_RESOURCE, FONT_SIZE as f32).set_text_matrix(matrix);
        self.content.show(Str(&glyphs)).end_text();
    }
}
