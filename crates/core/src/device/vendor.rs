//! Who made a chip.

use crate::named_enum;

named_enum! {
    /// The makers whose hardware the kernels know something about.
    pub enum Vendor {
        Nvidia = "NVIDIA",
        Amd = "AMD",
        Intel = "Intel",
        Apple = "Apple",
        Arm = "ARM",
        Qualcomm = "Qualcomm",
        Imagination = "Imagination",
    }
}

impl Vendor {
    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["nvidia", "geforce"],
            Self::Amd => &["amd", "authenticamd", "advanced", "ati", "radeon"],
            Self::Intel => &["intel", "genuineintel"],
            Self::Apple => &["apple"],
            Self::Arm => &["arm", "mali"],
            Self::Qualcomm => &["qualcomm", "adreno"],
            Self::Imagination => &["imagination", "powervr"],
        }
    }

    pub(super) fn named_in(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        text.split(|c: char| !c.is_alphanumeric())
            .find_map(|word| Self::ALL.iter().copied().find(|vendor| vendor.spellings().contains(&word)))
    }

    /// The maker of the chip. The name comes first, as layered drivers give their own vendor.
    pub fn of(vendor: &str, name: &str) -> Option<Self> {
        Self::named_in(name).or_else(|| Self::named_in(vendor))
    }
}
