//! The part of DejaVu Sans that a PDF uses. It is embedded, because journals demand that and a viewer may lack it.

use std::{collections::BTreeMap, error::Error};

use pdf_writer::{
    Finish, Name, Pdf, Rect, Ref, Str,
    types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap},
};
use subsetter::GlyphRemapper;
use ttf_parser::{Face, FaceParsingError, GlyphId};

use super::add_compressed;
use crate::text::printable;

/// Six capitals and a plus mark a subset.
const NAME: Name = Name(b"GCROWD+DejaVuSans");
const GLYPH_IDS: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
/// The thickness of upright strokes, in thousandths of an em. PDF requires it, and TrueType does not state it.
const STEM: f32 = 95.0;

pub(super) struct Font {
    face: Face<'static>,
    subset: GlyphRemapper,
    /// By the glyph's number in the subset.
    letters: BTreeMap<u16, char>,
}

impl Font {
    pub(super) fn new() -> Result<Self, FaceParsingError> {
        Ok(Self {
            face: Face::parse(dejavu::sans::regular(), 0)?,
            subset: GlyphRemapper::new(),
            letters: BTreeMap::new(),
        })
    }

    /// The text as glyph numbers, and its width in ems. A letter that the font lacks is drawn as a box.
    pub(super) fn encode(&mut self, text: &str) -> (Vec<u8>, f32) {
        let (mut encoded, mut width) = (Vec::new(), 0.0);
        for letter in text.chars().map(printable) {
            let (GlyphId(glyph), letter) = match self.face.glyph_index(letter) {
                Some(glyph) => (glyph, letter),
                None => (GlyphId(0), char::REPLACEMENT_CHARACTER),
            };
            let number = self.subset.remap(glyph);
            self.letters.insert(number, letter);
            encoded.extend(number.to_be_bytes());
            width += self.advance(glyph) / 1000.0;
        }
        (encoded, width)
    }

    pub(super) fn embed(&self, pdf: &mut Pdf, next_id: &mut Ref) -> Result<Ref, Box<dyn Error + Send + Sync>> {
        let [font, glyphs, descriptor, file, to_unicode] = [(); 5].map(|()| next_id.bump());
        pdf.type0_font(font)
            .base_font(NAME)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(to_unicode);

        let mut glyphs = pdf.cid_font(glyphs);
        glyphs.subtype(CidFontType::Type2).base_font(NAME).system_info(GLYPH_IDS).font_descriptor(descriptor);
        glyphs.cid_to_gid_map_predefined(Name(b"Identity"));
        glyphs.widths().consecutive(0, self.subset.remapped_gids().map(|glyph| self.advance(glyph)));
        glyphs.finish();

        let bounds = self.face.global_bounding_box();
        let [left, bottom, right, top, ascent, descent] =
            [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max, self.face.ascender(), self.face.descender()]
                .map(|units| self.thousandths(units.into()));
        pdf.font_descriptor(descriptor)
            .name(NAME)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(left, bottom, right, top))
            .italic_angle(0.0)
            .ascent(ascent)
            .descent(descent)
            .cap_height(ascent)
            .stem_v(STEM)
            .font_file2(file);
        add_compressed(pdf, file, &subsetter::subset(dejavu::sans::regular(), 0, &self.subset)?)?;

        let mut letters = UnicodeCmap::new(Name(b"Letters"), GLYPH_IDS);
        self.letters.iter().for_each(|(&number, &letter)| letters.pair(number, letter));
        pdf.cmap(to_unicode, &letters.finish());
        Ok(font)
    }

    /// In thousandths of an em.
    fn advance(&self, glyph: u16) -> f32 {
        self.thousandths(self.face.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0).into())
    }

    fn thousandths(&self, units: f32) -> f32 {
        1000.0 * units / f32::from(self.face.units_per_em())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_letter_is_embedded_once_and_can_be_read_back() {
        let (mut font, mut pdf) = (Font::new().unwrap(), Pdf::new());
        let (glyphs, ems) = font.encode("101");
        assert_eq!((glyphs, (100.0 * ems).round()), (vec![0, 1, 0, 2, 0, 1], 191.0));
        assert_eq!(font.encode("ß中").0, [0, 3, 0, 0]);
        font.embed(&mut pdf, &mut Ref::new(1)).unwrap();
        let bytes = pdf.finish();
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains("<0000> <FFFD>\n<0001> <0031>\n<0002> <0030>\n<0003> <00DF>"), "{text}");
        assert!(bytes.len() < 10_000, "the whole font has 750 KB");
    }
}
