//! What a model is called and how it is found, from what was reported about it.

use gemmcrowd_core::{DeviceKind, DeviceRecord, ModelKey, import::ImportedDevice, text::likeness};

/// What one driver or one imported file says.
pub(crate) struct Report {
    pub key: ModelKey,
    pub kind: Option<DeviceKind>,
    pub name: String,
}

impl From<&DeviceRecord> for Report {
    fn from(record: &DeviceRecord) -> Self {
        Self { key: record.model(), kind: Some(record.kind), name: record.name.clone() }
    }
}

impl From<&ImportedDevice> for Report {
    fn from(device: &ImportedDevice) -> Self {
        Self { key: device.model(), kind: device.kind, name: device.name.clone() }
    }
}

/// `reports` come the most believable first. Each detail is from the first that tells it.
pub(crate) fn combined(reports: &[&Report]) -> Option<Report> {
    // A driver that lists all the cards that it may be says less than one that names the card.
    let namer = reports.iter().find(|report| report.key.name_keys.len() == 1).or(reports.first())?;
    let key = ModelKey {
        architecture: reports.iter().find_map(|report| report.key.architecture.clone()),
        compute_units: reports.iter().find_map(|report| report.key.compute_units),
        ..namer.key.clone()
    };
    Some(Report { key, kind: reports.iter().find_map(|report| report.kind), name: namer.name.clone() })
}

/// The slugs that suit a model, the plainest first. They hold only letters, digits and hyphens.
pub(crate) fn slugs(key: &ModelKey) -> [String; 3] {
    let (title, architecture) = (key.title(), key.architecture.as_deref().unwrap_or_default());
    let units = format!("{}cu", key.compute_units.unwrap_or(0));
    [slug(&[&title]), slug(&[&title, architecture]), slug(&[&title, architecture, &units])]
}

fn slug(parts: &[&str]) -> String {
    const LONGEST: usize = 80;
    let text = parts.join(" ").to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(LONGEST).collect();
    if slug.is_empty() { "device".to_owned() } else { slug }
}

/// A name, or a word of a search, without its spaces, punctuation, trademarks and letter case.
pub(crate) fn searchable(text: &str) -> String {
    likeness(&["(r)", "(tm)", "®", "™"].iter().fold(text.to_lowercase(), |text, mark| text.replace(mark, "")))
}

/// A model is found if its searchable names hold each of these.
pub(crate) fn search_words(typed: &str) -> Vec<String> {
    typed.split_whitespace().map(searchable).collect()
}
