use super::*;
use crate::DeviceRecord;

/// A vendor, a name, an architecture and the compute units.
type Card = (&'static str, &'static str, &'static str, u32);

fn key((vendor, name, architecture, units): Card) -> ModelKey {
    let (architecture, compute_units) = (Some(architecture), Some(units));
    ModelKey::new(Reported { vendor, name, kind: None, architecture, compute_units })
}

#[test]
fn one_model_fits_itself_under_every_driver() {
    let models: &[&[Card]] = &[
        &[
            ("NVIDIA Corporation", "NVIDIA GeForce RTX 4080 SUPER", "SM8.9", 80),
            ("NVIDIA", "GeForce RTX 4080 Super", "SM8.9", 80),
            ("Mesa", "zink Vulkan 1.3(NVIDIA GeForce RTX 4080 SUPER (NVIDIA_PROPRIETARY))", "", 1),
            ("Microsoft", "D3D12 (NVIDIA GeForce RTX 4080 SUPER)", "", 1),
            ("Somebody", "A new layer (NVIDIA GeForce RTX 4080 SUPER)", "", 1),
            ("NVIDIA", "NVIDIA GeForce RT\u{425} 4080\u{200b} SUPER", "SM8.9", 80),
        ],
        &[
            ("Advanced Micro Devices, Inc.", "AMD Radeon(TM) RX570", "Ellesmere", 32),
            ("Mesa", "Radeon RX 570 Series (radeonsi, polaris10, LLVM 15.0.6, DRM 3.49)", "", 32),
            ("AMD", "Ellesmere [Radeon RX 470/480/570/570X/580/580X/590]", "gfx803", 32),
        ],
        &[
            ("AMD", "AMD Radeon RX 6900 XT", "gfx1030", 40),
            ("AMD", "AMD Radeon RX 6900 XT (radeonsi, sienna_cichlid, LLVM 15.0.6)", "", 80),
            ("AMD", "zink (AMD Radeon RX 6900 XT (RADV NAVI21))", "", 1),
        ],
        &[
            ("AMD", "AMD Radeon RX 6900 XT", "gfx1030", 40),
            ("AMD", "Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]", "gfx1030", 40),
        ],
        &[
            ("AMD", "AMD Radeon VII", "gfx906:sramecc+:xnack-", 60),
            ("AMD", "AMD Radeon VII Compute Engine", "gfx906+sram-ecc", 60),
            ("AMD", "Vega 20 [Radeon VII]", "", 60),
        ],
        &[
            ("AMD", "AMD Radeon 780M Graphics", "gfx1103", 6),
            ("Mesa", "AMD Radeon 780M (radeonsi, phoenix)", "", 12),
            ("Mesa", "AMD Radeon 780M (radeonsi, gfx1103_r1, LLVM 18.1.0)", "", 12),
        ],
        &[
            ("GenuineIntel", "cpu-skylake-avx512-Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz", "", 32),
            ("Intel(R) Corporation", "Intel(R) Xeon(R) Gold 6130", "", 32),
        ],
        &[
            ("Intel", "Intel(R) UHD Graphics", "IP 12.0", 32),
            ("Intel", "Intel(R) UHD Graphics [0x9a60]", "", 32),
            ("Intel", "Mesa Intel(R) UHD Graphics (TGL GT1)", "", 2),
        ],
        &[
            ("Intel", "Intel(R) HD Graphics 5300 BroadWell ULX GT2", "", 24),
            ("Intel", "Intel(R) HD Graphics 5300", "", 24),
        ],
        &[
            ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 740", 6),
            ("QUALCOMM", "QUALCOMM Adreno(TM) 740", "OpenCL C 3.0 Adreno(TM) 740", 6),
            ("Mesa", "Turnip Adreno (TM) 740", "", 1),
            ("Qualcomm", "FD740", "", 6),
        ],
        &[
            ("QUALCOMM", "Qualcomm(R) Adreno(TM) X1-85 GPU", "Adreno(TM) X1-85 GPU", 3),
            ("Microsoft", "Qualcomm(R) Adreno(TM) X1-85 GPU", "", 1),
            ("Mesa", "Turnip Adreno (TM) X1-85", "", 1),
        ],
        &[
            ("ARM", "Mali-G57 MC2 r0p1", "", 2),
            ("ARM", "Mali-G57 MP2 r1p0", "", 2),
            ("Arm", "Mali-G57 (Panfrost)", "", 2),
            ("Arm", "Mali-G57 MC2 (Panfrost)", "", 1),
        ],
        &[("Intel", "Intel(R) Graphics [0xf00d]", "IP 99.1", 64), ("Intel", "Intel(R) Graphics [0xf00d]", "", 64)],
        &[
            ("Intel", "Mesa Intel(R) Graphics (XYZ G11)", "", 8),
            ("Mesa", "zink (Intel(R) Graphics (XYZ G11) (INTEL_OPEN_SOURCE_MESA))", "", 1),
        ],
        &[
            ("Intel", "Intel(R) Arc(TM) Z999 Graphics", "IP 99.1", 64),
            ("Intel", "Intel(R) Arc(TM) Z999 Graphics [0xf00d]", "", 64),
            ("Intel", "Mesa Intel(R) Arc(tm) Z999 Graphics (XYZ G11)", "", 8),
        ],
        &[
            ("AMD", "AMD Radeon Graphics (radeonsi, new_chip, LLVM 30.1.0, DRM 3.99, 9.1.0-generic)", "", 8),
            ("Mesa", "zink (AMD Radeon Graphics (RADV NEW_CHIP) (MESA_RADV))", "", 1),
        ],
    ];
    for cards in models {
        for (one, other) in itertools::iproduct!(*cards, *cards) {
            assert!(key(*one).fits(&key(*other)), "{:?} and {:?}", key(*one), key(*other));
        }
    }
}

#[test]
fn different_chips_under_like_names_stay_apart() {
    let line = "Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]";
    let pairs: [(Card, Card); _] = [
        (("AMD", "AMD Radeon Graphics", "gfx1150", 6), ("AMD", "AMD Radeon Graphics", "gfx1103", 6)),
        (("AMD", line, "gfx1030", 30), ("AMD", line, "gfx1030", 36)),
        (("AMD", line, "gfx1030", 30), ("AMD", "AMD Radeon RX 6900 XT", "gfx1030", 40)),
        (("AMD", line, "gfx1030", 30), ("AMD", "AMD Radeon RX 6900 XT (RADV NAVI21)", "", 1)),
        (
            ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 619", 2),
            ("QUALCOMM", "QUALCOMM Adreno(TM)", "OpenCL C 2.0 Adreno(TM) 619L", 2),
        ),
        (("ARM", "Mali-G57 MC2 r0p1", "", 2), ("ARM", "Mali-G57 MC3 r0p1", "", 2)),
        (("Intel", "Intel(R) Graphics [0x46a6]", "", 96), ("Intel", "Intel(R) Graphics [0x9a49]", "", 96)),
        (("Intel", "Intel(R) Graphics [0x7d55]", "", 64), ("Intel", "Intel(R) Graphics [0x64a0]", "", 64)),
        (("Intel", "Intel(R) UHD Graphics", "IP 12.4", 24), ("Intel", "Intel(R) UHD Graphics [0x9bc4]", "", 24)),
        (("Intel", "Intel(R) UHD Graphics", "", 24), ("Intel", "Intel(R) UHD Graphics", "", 32)),
        (("ARM", "Mali-G57 MC2 r0p1", "", 2), ("Arm", "Mali-G57 (Panfrost)", "", 3)),
        (
            ("Intel", "Intel(R) Graphics [0xf001]", "IP 99.1", 64),
            ("Intel", "Intel(R) Graphics [0xf002]", "IP 99.1", 64),
        ),
        (
            ("Intel", "Intel(R) Graphics [0x4601]", "IP 99.1", 64),
            ("Intel", "Intel(R) Graphics [0x4602]", "IP 99.1", 64),
        ),
        (("Intel", "Intel(R) Graphics [0xf001]", "IP 99.1", 64), ("Intel", "Mesa Intel(R) Graphics (XYZ)", "", 8)),
        (("Intel", "Mesa Intel(R) Graphics (XYZ G11)", "", 8), ("Intel", "Mesa Intel(R) Graphics (XYZ G12)", "", 8)),
        (("Intel", "Mesa Intel(R) Graphics (XYZ)", "", 4), ("Intel", "Mesa Intel(R) Graphics (XYZ)", "", 8)),
        (
            ("Intel", "Mesa Intel(R) Arc(tm) Graphics (XYZ)", "", 8),
            ("Intel", "Mesa Intel(R) Arc(tm) Graphics (ZYX)", "", 8),
        ),
        (
            ("AMD", "AMD Radeon Graphics (radeonsi, one, ACO)", "", 8),
            ("AMD", "AMD Radeon Graphics (radeonsi, other, ACO)", "", 8),
        ),
        (("AMD", "One Ridge [Radeon Graphics]", "", 2), ("AMD", "Other Ridge [Radeon Graphics]", "", 2)),
        (("Mesa", "zink (Quadro T1000)", "", 1), ("Mesa", "zink (Quadro T2000)", "", 1)),
        (("Mesa", "zink (T400 (NVIDIA_PROPRIETARY))", "", 1), ("Mesa", "zink (T600 (NVIDIA_PROPRIETARY))", "", 1)),
    ];
    for (one, other) in pairs {
        assert!(!key(one).fits(&key(other)), "{one:?} and {other:?}");
    }
}

#[test]
fn titles_name_the_maker_once_and_are_never_blank() {
    let titles = [
        (("AuthenticAMD", "pthread-znver2-AMD Ryzen 5 3600", "", 12), "AMD Ryzen 5 3600"),
        (("Acme", "Rocket\u{202e} 9", "", 8), "Rocket 9"),
        (("Acme", "\u{200b}", "", 8), "Unnamed device"),
        (("NVIDIA", "TITAN X (Pascal)", "", 28), "NVIDIA TITAN X"),
        (("AMD", "Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]", "", 30), "AMD Radeon RX 6800/6800 XT/6900 XT"),
        (("ARM", "Mali-G57 MC2 r0p1", "", 2), "ARM Mali-G57 MC2"),
        (("Intel", "Mesa Intel(R) Graphics (XYZ G11)", "", 8), "Intel Graphics XYZ-G11"),
        (("Intel", "Intel(R) Graphics [0xf00d]", "IP 99.1", 64), "Intel Graphics 0xf00d"),
    ];
    titles.into_iter().for_each(|(card, title)| assert_eq!(key(card).title(), title));
}

/// A client learns a site's model from its title.
#[test]
fn a_title_gives_the_keys_that_it_was_made_from() {
    for name in ["Mali-G57 MC2 r0p1", "Mesa Intel(R) Graphics (XE9 G11)", "Intel(R) Graphics [0xf00d]"] {
        let key_of = |name| ModelKey::new(Reported { name, ..Reported::default() });
        let title = key_of(name).title();
        assert_eq!(key_of(&title), key_of(name));
    }
}

#[test]
fn machines_keep_the_names_that_the_first_release_gave_them() {
    for (vendor, name, architecture, expected) in [
        ("NVIDIA", "zink Vulkan 1.4(NVIDIA GeForce RTX 2060 (NVIDIA_PROPRIETARY))", None, "zinkvulkan14"),
        ("AMD", "Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]", Some("gfx1030"), "navi21"),
        ("AMD", "Radeon RX 570 Series", Some("Ellesmere"), "radeonrx570series"),
        ("QUALCOMM", "QUALCOMM Adreno(TM)", Some("Adreno(TM) 740"), "adreno740"),
        ("Microsoft", "Qualcomm(R) Adreno(TM) X1-85 GPU", None, "adrenox185gpu"),
        ("Arm", "Mali-G57 MC2 (Panfrost)", None, "malig57mc2"),
        ("Intel", "Mesa Intel(R) Graphics (XYZ G11)", None, "graphics"),
        ("Intel", "Intel(R) Graphics [0xf00d]", None, "graphics"),
    ] {
        let architecture = architecture.map(String::from);
        let record = DeviceRecord { vendor: vendor.into(), name: name.into(), architecture, ..Default::default() };
        assert_eq!(record.machine_name(), expected);
    }
}
