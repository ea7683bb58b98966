//! Finding a card's name in what a driver calls it.

use itertools::Itertools;

use super::Vendor;

/// Words that drivers add to a name or leave out.
const NOISE: &[&str] = &["nvidia", "amd", "ati", "intel", "qualcomm", "apple", "arm", "mesa", "cpu", "processor"];

/// Drivers that stand on another, and give its name for the card in brackets after their own.
const LAYERS: &[&str] = &["zink", "d3d12", "direct3d12", "virgl", "venus"];

/// What the driver at the bottom calls the card.
pub(super) fn below_layers(reported: &str) -> String {
    let mut name = without_trademarks(reported);
    while let Some((outer, inner)) = name.trim_end().strip_suffix(')').and_then(|name| name.split_once('(')) {
        let is_known = outer.split_whitespace().any(|word| LAYERS.contains(&word.to_lowercase().as_str()));
        // A single word, such as `NVIDIA_PROPRIETARY`, names a driver and no card.
        let hides_maker = Vendor::named_in(outer).is_none() && Vendor::named_in(inner).is_some() && inner.contains(' ');
        if !is_known && !hides_maker {
            break;
        }
        name = inner.to_owned();
    }
    name
}

/// A line of `pci.ids`, such as `Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]`.
pub(super) struct PciLine<'a> {
    pub code_name: &'a str,
    products: Vec<&'a str>,
}

impl<'a> PciLine<'a> {
    pub(super) fn of(name: &'a str) -> Option<Self> {
        const MOST_PRODUCTS: usize = 16;
        let (code_name, rest) = name.split_once('[')?;
        let (products, _) = rest.split_once(']')?;
        let is_id = products.trim().is_empty() || products.starts_with("0x");
        (!is_id).then(|| Self { code_name, products: products.split('/').map(str::trim).take(MOST_PRODUCTS).collect() })
    }

    pub(super) fn name(&self) -> String {
        self.products.join("/")
    }

    /// The name of each card that it may be. One that begins with its number shares the first one's brand.
    pub(super) fn products(&self) -> impl Iterator<Item = String> {
        let has_digit = |word: &str| word.contains(|c: char| c.is_ascii_digit());
        let brand: Vec<_> = self.products[0].split_whitespace().take_while(|word| !has_digit(word)).collect();
        self.products.iter().map(move |product| match product.split_whitespace().next() {
            Some(word) if has_digit(word) => format!("{} {product}", brand.join(" ")),
            _ => (*product).to_owned(),
        })
    }
}

/// The name as it is sold.
pub(super) fn as_sold(name: &str) -> String {
    let name = without_additions(name.trim().trim_start_matches("Turnip "));
    // Mesa's own driver for Adreno calls the 740 `FD740`.
    match name.strip_prefix("FD").filter(|number| number.parse::<u16>().is_ok()) {
        Some(number) => format!("Adreno {number}"),
        // Windows' driver calls it `Adreno X1-85 GPU`, and the OpenCL C version leaves out the last word.
        None if name.starts_with("Adreno ") => name.trim_end_matches(" GPU").to_owned(),
        None => name.trim_end_matches(" Series").to_owned(),
    }
}

/// What stands in brackets after a name and may name the chip: Mesa's code name, or a PCI id.
pub(super) fn chip_notes(card: &str) -> Vec<&str> {
    /// How the notes about the driver begin.
    const SOFTWARE: [&str; 8] = ["radeonsi", "RADV", "LLVM", "ACO", "DRM", "MESA_", "AMD_", "INTEL_"];
    let notes = card.split_once(['(', '[']).map_or("", |(_, notes)| notes).split([',', '(', ')', '[', ']']);
    let is_of_the_chip = |note: &&str| {
        // The kernel's version has a point.
        !note.is_empty() && !note.contains('.') && !SOFTWARE.iter().any(|start| note.starts_with(start))
    };
    notes.map(|note| note.trim().trim_start_matches("RADV ")).filter(is_of_the_chip).collect()
}

/// Whether it has no model number, as `Graphics` and `Radeon Graphics` have none.
pub(super) fn is_generic(name: &str) -> bool {
    let name = as_sold(name);
    name.split(' ').any(|word| word == "Graphics") && !name.contains(|c: char| c.is_ascii_digit())
}

/// A note about the chip as one word, which [`as_sold`] leaves whole.
pub(super) fn as_label(note: &str) -> String {
    note.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).join("-")
}

/// `Mali-G610` and 4, from `Mali-G610 MC4` or `Mali-G610 MP4`.
pub(super) fn mali_and_cores(name: &str) -> Option<(String, u32)> {
    let (chip, count) =
        name.rsplit_once(' ').filter(|(chip, _)| chip.contains("Mali") || chip.contains("Immortalis"))?;
    let cores: u8 = count.strip_prefix("MC").or(count.strip_prefix("MP"))?.parse().ok()?;
    Some((chip.to_owned(), cores.into()))
}

pub(super) fn without_trademarks(text: &str) -> String {
    ["(R)", "(r)", "(TM)", "(tm)", "®", "™"].iter().fold(text.to_owned(), |text, mark| text.replace(mark, " "))
}

/// Machine ids come from this, so its answers must never change. A new rule belongs in [`as_sold`].
pub(super) fn without_additions(reported: &str) -> String {
    let name = without_trademarks(without_pocl_prefix(reported.trim()));
    // What follows is a clock rate, a driver's notes, a feature list or macOS's suffix.
    let name = ["@", "(", "[", ":", "Compute Engine"]
        .iter()
        .fold(name.as_str(), |name, end| name.split(end).next().unwrap_or(name));
    let is_noise = |word: &str| {
        let word = word.to_lowercase();
        let mali_revision =
            matches!(word.as_bytes(), [b'r', major, b'p', minor] if major.is_ascii_digit() && minor.is_ascii_digit());
        NOISE.contains(&word.as_str()) || mali_revision
    };
    let mut words: Vec<_> = name.split_whitespace().filter(|word| !is_noise(word)).collect();
    let is_number = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    // A model number says it all: `HD Graphics 5500 BroadWell U-Processor GT2`, `Radeon 780M Graphics`.
    if let Some(at) = words.windows(2).position(|pair| pair[0] == "Graphics" && is_number(pair[1])) {
        words.truncate(at + 2);
    } else if matches!(words[..], [.., number, "Graphics"] if is_number(number)) {
        words.pop();
    }
    if words.is_empty() { reported.trim().to_owned() } else { words.join(" ") }
}

/// PoCL writes `pthread-znver3-AMD EPYC` or `cpu-skylake-avx512-Intel...`: its driver, then LLVM's target.
fn without_pocl_prefix(name: &str) -> &str {
    let Some(mut rest) = ["pthread-", "cpu-", "basic-"].iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return name;
    };
    let is_target = |word: &str| word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    while let Some((_, after)) = rest.split_once('-').filter(|(word, _)| is_target(word)) {
        rest = after;
    }
    rest
}
