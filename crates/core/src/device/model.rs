//! One key for a model of device, whatever a driver calls it.

use super::Vendor;

/// Identifies a model. A field that is `None` was not reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelKey {
    pub vendor: String,
    /// The name without its vendor, trademarks and driver's additions, for people.
    pub name: String,
    /// The name's letters and digits in lower case, for comparing.
    pub name_key: String,
    pub architecture: Option<String>,
    pub compute_units: Option<u32>,
}

/// Words that drivers add to a name or leave out.
const NOISE: &[&str] = &["nvidia", "amd", "ati", "intel", "qualcomm", "apple", "arm", "mesa", "cpu", "processor"];

/// AMD's drivers give either the chip's code name or its instruction set.
const AMD_CODE_NAMES: &[(&str, &[&str])] = &[
    ("gfx600", &["tahiti"]),
    ("gfx601", &["pitcairn", "capeverde", "verde"]),
    ("gfx602", &["oland", "hainan"]),
    ("gfx701", &["hawaii"]),
    ("gfx802", &["tonga", "iceland"]),
    ("gfx803", &["fiji", "ellesmere", "baffin", "polaris10", "polaris11", "polaris12"]),
    ("gfx900", &["vega", "vega10"]),
    ("gfx902", &["raven"]),
    ("gfx906", &["vega20"]),
    ("gfx90c", &["renoir"]),
    ("gfx1010", &["navi10"]),
    ("gfx1012", &["navi14"]),
    ("gfx1030", &["navi21"]),
    ("gfx1031", &["navi22"]),
    ("gfx1032", &["navi23"]),
    ("gfx1034", &["navi24"]),
    ("gfx1035", &["rembrandt"]),
    ("gfx1036", &["raphael_mendocino"]),
    ("gfx1100", &["navi31"]),
    ("gfx1101", &["navi32"]),
    ("gfx1102", &["navi33"]),
    ("gfx1103", &["phoenix"]),
];

impl ModelKey {
    pub fn new(vendor: &str, name: &str, architecture: Option<&str>, compute_units: Option<u32>) -> Self {
        let maker = Vendor::of(vendor, name);
        let mut clean_name = clean_name(name);
        let mut architecture = architecture.and_then(clean_architecture);
        match maker {
            // Mesa names the chip in brackets, where other drivers have a query for it.
            Some(Vendor::Amd) if architecture.is_none() => {
                architecture =
                    name.split_once('(').and_then(|(_, notes)| notes.split(['(', ',', ')']).find_map(amd_chip));
            }
            // A chip that is newer than Intel's driver has no name but `Graphics [0x46a6]`, with its PCI id.
            Some(Vendor::Intel) if architecture.is_none() && clean_name == "Graphics" => {
                architecture = name.split(['[', ']']).nth(1).map(str::to_lowercase);
            }
            // Every Adreno can call itself just that; the number is in its OpenCL C version.
            Some(Vendor::Qualcomm) => {
                if let Some(chip) = architecture.take_if(|chip| chip.starts_with("Adreno ")) {
                    clean_name = chip;
                }
            }
            _ => {}
        }
        Self {
            vendor: maker.map_or_else(|| vendor.trim().to_owned(), |maker| maker.to_string()),
            name_key: clean_name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect(),
            name: clean_name,
            architecture,
            compute_units,
        }
    }

    /// The name to show, such as `NVIDIA H200`.
    pub fn title(&self) -> String {
        match self.vendor.parse::<Vendor>() {
            Ok(maker) => format!("{maker} {}", self.name),
            Err(_) => self.name.clone(),
        }
    }

    /// Whether both could be one model: they agree wherever both say something.
    pub fn fits(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
            ours.is_none() || theirs.is_none() || ours == theirs
        }
        (&self.vendor, &self.name_key) == (&other.vendor, &other.name_key)
            && agree(&self.architecture, &other.architecture)
            && agree(&self.compute_units, &other.compute_units)
    }
}

fn without_trademarks(text: &str) -> String {
    ["(R)", "(r)", "(TM)", "(tm)", "®", "™"].iter().fold(text.to_owned(), |text, mark| text.replace(mark, " "))
}

fn clean_name(reported: &str) -> String {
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

fn clean_architecture(reported: &str) -> Option<String> {
    let text = without_trademarks(reported);
    if let Some((_, number)) = text.split_once("Adreno") {
        return number.split_whitespace().next().map(|number| format!("Adreno {number}"));
    }
    let chip = text.split(':').next().unwrap_or_default().trim();
    amd_chip(chip).or_else(|| (!chip.is_empty() && chip != "default").then(|| chip.to_owned()))
}

fn amd_chip(word: &str) -> Option<String> {
    let word = word.trim().to_lowercase();
    let by_code_name = AMD_CODE_NAMES.iter().find(|(_, names)| names.contains(&word.as_str()));
    by_code_name.map(|(chip, _)| (*chip).to_owned()).or_else(|| word.starts_with("gfx").then_some(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key((vendor, name, architecture): (&str, &str, &str)) -> ModelKey {
        ModelKey::new(vendor, name, Some(architecture), Some(8))
    }

    #[test]
    fn one_model_has_one_key_under_every_driver() {
        let pairs = [
            (
                ("NVIDIA Corporation", "NVIDIA GeForce RTX 4080 SUPER", "SM8.9"),
                ("NVIDIA", "GeForce RTX 4080 Super", "SM8.9"),
            ),
            (
                ("Advanced Micro Devices, Inc.", "AMD Radeon(TM) RX570", "Ellesmere"),
                ("Mesa", "Radeon RX 570 (radeonsi, polaris10, LLVM 15.0.6, DRM 3.49)", ""),
            ),
            (
                ("AMD", "AMD Radeon Pro VII", "gfx906:sramecc+:xnack-"),
                ("AMD", "AMD Radeon Pro VII Compute Engine", "gfx906"),
            ),
            (
                ("GenuineIntel", "cpu-skylake-avx512-Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz", ""),
                ("Intel(R) Corporation", "Intel(R) Xeon(R) Gold 6130", ""),
            ),
            (
                ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 619"),
                ("QUALCOMM", "QUALCOMM Adreno(TM) 619", "OpenCL C 3.0 Adreno(TM) 619"),
            ),
            (("ARM", "Mali-G57 MC2 r0p1", ""), ("ARM", "Mali-G57 MC2 r1p0", "")),
            (("Intel", "Intel(R) HD Graphics 5300 BroadWell ULX GT2", ""), ("Intel", "Intel(R) HD Graphics 5300", "")),
            (("AMD", "AMD Radeon 760M Graphics", "gfx1103"), ("Mesa", "AMD Radeon 760M (radeonsi, phoenix)", "")),
        ];
        for (one, other) in pairs {
            let (one, other) = (key(one), key(other));
            assert_eq!(
                (one.vendor, one.name_key, one.architecture),
                (other.vendor, other.name_key, other.architecture)
            );
        }
    }

    #[test]
    fn different_chips_with_one_name_stay_apart() {
        let pairs = [
            (("AMD", "AMD Radeon Graphics", "gfx1150"), ("AMD", "AMD Radeon Graphics", "gfx1103")),
            (
                ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 619"),
                ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 619L"),
            ),
            (("ARM", "Mali-G57 MC2 r0p1", ""), ("ARM", "Mali-G57 MC3 r0p1", "")),
            (("Intel", "Intel(R) Graphics [0x46a6]", ""), ("Intel", "Intel(R) Graphics [0x9a49]", "")),
        ];
        assert!(pairs.into_iter().all(|(one, other)| !key(one).fits(&key(other))));
        let uhd = |units| ModelKey::new("Intel", "Intel(R) UHD Graphics", None, units);
        assert!(!uhd(Some(24)).fits(&uhd(Some(32))) && uhd(None).fits(&uhd(Some(32))));
    }

    #[test]
    fn titles_name_the_maker_once() {
        assert_eq!(key(("AuthenticAMD", "pthread-znver2-AMD Ryzen 5 3600", "")).title(), "AMD Ryzen 5 3600");
        assert_eq!(key(("Acme", "Rocket 9", "")).title(), "Rocket 9");
    }
}
