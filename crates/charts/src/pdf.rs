//! From a figure to PDF.

use std::error::Error;

use svg2pdf::{ConversionOptions, PageOptions, usvg};

use crate::{Figure, figure::FONT};

impl Figure {
    /// One page of the figure's size, whose text can be selected and searched.
    pub fn pdf(&self) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        // Text without a font is dropped silently, and the computer may have none.
        let mut options = usvg::Options::default();
        options.fontdb_mut().load_font_data(dejavu::sans::regular().to_vec());
        options.fontdb_mut().set_sans_serif_family(FONT);
        let tree = usvg::Tree::from_str(&self.svg(), &options)?;
        svg2pdf::to_pdf(&tree, ConversionOptions::default(), PageOptions::default())
            .map_err(|error| error.to_string().into())
    }
}
