//! One spelling for each chip's architecture.

use super::{Vendor, names::without_trademarks};

/// AMD's drivers give either the chip's instruction set or one of its code names.
const AMD: &[(&str, &[&str])] = &[
    ("gfx600", &["tahiti"]),
    ("gfx601", &["pitcairn", "capeverde", "verde"]),
    ("gfx602", &["oland", "hainan"]),
    ("gfx701", &["hawaii"]),
    ("gfx704", &["bonaire"]),
    ("gfx801", &["carrizo"]),
    ("gfx802", &["tonga", "iceland"]),
    ("gfx803", &["fiji", "ellesmere", "baffin", "lexa", "polaris10", "polaris11", "polaris12", "vegam"]),
    ("gfx810", &["stoney"]),
    ("gfx900", &["vega", "vega10"]),
    ("gfx902", &["raven", "picasso"]),
    ("gfx904", &["vega12"]),
    ("gfx906", &["vega20"]),
    ("gfx908", &["arcturus", "mi100"]),
    ("gfx909", &["raven2"]),
    ("gfx90a", &["aldebaran", "mi200"]),
    ("gfx90c", &["renoir", "cezanne"]),
    ("gfx1010", &["navi10"]),
    ("gfx1011", &["navi12"]),
    ("gfx1012", &["navi14"]),
    ("gfx1030", &["navi21", "siennacichlid"]),
    ("gfx1031", &["navi22", "navyflounder"]),
    ("gfx1032", &["navi23", "dimgreycavefish"]),
    ("gfx1033", &["vangogh"]),
    ("gfx1034", &["navi24", "beigegoby"]),
    ("gfx1035", &["rembrandt", "yellowcarp"]),
    ("gfx1036", &["raphael", "raphaelmendocino"]),
    ("gfx1100", &["navi31"]),
    ("gfx1101", &["navi32"]),
    ("gfx1102", &["navi33"]),
    ("gfx1103", &["phoenix", "phoenix1", "phoenix2"]),
    ("gfx1150", &["strix", "strix1"]),
    ("gfx1151", &["strixhalo"]),
    ("gfx1200", &["navi44"]),
    ("gfx1201", &["navi48"]),
];

struct IntelChip {
    /// The first two numbers of its IP version.
    design: &'static str,
    /// As Mesa writes them in brackets.
    code_names: &'static [&'static str],
    /// How its PCI ids begin.
    ids: &'static [&'static str],
}

/// The first that matches counts, so longer ids come before their beginnings.
const INTEL: &[IntelChip] = &[
    IntelChip { design: "9.0", code_names: &["skl"], ids: &["19"] },
    // Intel sold the next design under five code names, which drivers do not all tell apart.
    IntelChip { design: "9.1", code_names: &["kbl", "cfl", "whl", "aml", "cml"], ids: &["59", "3e", "9b", "87c"] },
    IntelChip { design: "9.3", code_names: &["apl", "bxt"], ids: &["5a8"] },
    IntelChip { design: "9.4", code_names: &["glk"], ids: &["318"] },
    IntelChip { design: "11.0", code_names: &["icl"], ids: &["8a"] },
    IntelChip { design: "11.2", code_names: &["ehl", "jsl"], ids: &["45", "4e"] },
    IntelChip { design: "12.0", code_names: &["tgl"], ids: &["9a"] },
    IntelChip { design: "12.1", code_names: &["rkl"], ids: &["4c"] },
    IntelChip { design: "12.2", code_names: &["adl-s", "rpl-s"], ids: &["468", "469", "a78"] },
    IntelChip { design: "12.4", code_names: &["adl-n"], ids: &["46d"] },
    IntelChip { design: "12.3", code_names: &["adl", "rpl-p", "rpl-u"], ids: &["46", "a7"] },
    IntelChip { design: "12.10", code_names: &["dg1"], ids: &["490"] },
];
const LIKE_KABY_LAKE: &[&str] = &["9.2", "9.5", "9.6", "9.7"];

/// What a driver's query for the architecture answered.
pub(super) fn queried(reported: &str) -> Option<String> {
    let text = without_trademarks(reported);
    let chip = text.split(':').next().unwrap_or_default().trim();
    let as_it_is = || (!chip.is_empty() && chip != "default").then(|| chip.to_owned());
    adreno(&text).or_else(|| amd(chip)).or_else(as_it_is)
}

pub(super) fn adreno(text: &str) -> Option<String> {
    let text = without_trademarks(text);
    let (_, number) = text.split_once("Adreno")?;
    number.split_whitespace().next().map(|number| format!("Adreno {number}"))
}

/// From `gfx1103_r1`, `gfx906+sram-ecc`, `Navi 21` and the like.
fn amd(spelling: &str) -> Option<String> {
    let spelling = spelling.trim().to_lowercase();
    if let Some(rest) = spelling.strip_prefix("gfx") {
        return Some(format!("gfx{}", rest.split(|c: char| !c.is_ascii_hexdigit()).next()?));
    }
    let code_name: String = spelling.chars().filter(char::is_ascii_alphanumeric).collect();
    AMD.iter().find(|(_, names)| names.contains(&code_name.as_str())).map(|(chip, _)| (*chip).to_owned())
}

pub(super) fn is_rdna(architecture: &str) -> bool {
    architecture.strip_prefix("gfx").is_some_and(|number| number.len() == 4)
}

/// From an IP version, whose third number is only a revision of the chip.
pub(super) fn intel_design(ip_version: &str) -> Option<String> {
    let (design, _) = ip_version.rsplit_once('.')?;
    Some(format!("IP {}", if LIKE_KABY_LAKE.contains(&design) { "9.1" } else { design }))
}

/// From what a driver notes beside a card's name, if we know that chip.
pub(super) fn noted(maker: Vendor, note: &str) -> Option<String> {
    match maker {
        Vendor::Amd => amd(note).or_else(|| note.split(' ').find_map(amd)),
        Vendor::Intel => note.split(' ').find_map(intel),
        _ => None,
    }
}

/// From a code name or a PCI id.
fn intel(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    let is_meant = |chip: &&IntelChip| match word.strip_prefix("0x") {
        Some(id) => chip.ids.iter().any(|start| id.starts_with(start)),
        None => chip.code_names.contains(&word.as_str()),
    };
    INTEL.iter().find(is_meant).map(|chip| format!("IP {}", chip.design))
}
