//! The makers' own compilers, for GPUs that are not here.

use std::{fs, path::Path, process::Command};

use gemmcrowd_core::Problem;
use gemmcrowd_kernels::{Build, Call, Program, Recipe};
use gemmcrowd_testbed::{ptxas, run};

/// What a compiler made of a program's kernel `gemm`.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub assembly: String,
    pub spills: bool,
    /// Warps that one SIMD has room for, by registers and by local memory. Only AMD's compiler tells.
    pub occupancy: Option<u32>,
}

/// The number after the first `label`.
fn figure(text: &str, label: &str) -> u32 {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no {label} in {text}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub(crate) fn for_amd(chip: &str, program: &Program) -> Compiled {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), &program.source).unwrap();
    // The package's name and its folder differ between Debian and Ubuntu.
    let installed = run(Command::new("dpkg").args(["--search", "*/amdgcn/bitcode/opencl.bc"]));
    let bitcode = Path::new(installed.lines().next().unwrap().split_once(": ").unwrap().1).parent().unwrap();
    let is_rdna = chip.len() == "gfx1030".len();
    let wave = if is_rdna { "oclc_wavefrontsize64_off" } else { "oclc_wavefrontsize64_on" };
    // The libraries ask only for the generation, and may be older than the chip.
    let isa = if is_rdna { "oclc_isa_version_1030".to_owned() } else { chip.replace("gfx", "oclc_isa_version_") };
    let switches = ["oclc_daz_opt_off", "oclc_finite_only_off", "oclc_unsafe_math_off", "oclc_abi_version_400"];

    let mut clang = Command::new("clang-19");
    clang.args(["-x", "cl", "-cl-std=CL1.2", "-O3", "-target", "amdgcn-amd-amdhsa", &format!("-mcpu={chip}")]);
    clang.args(["-mcode-object-version=4", "-nogpulib", "-w", "-S", "kernel.cl", "-o", "-"]);
    for library in ["opencl", "ocml", "ockl", "oclc_correctly_rounded_sqrt_off", wave, &isa].iter().chain(&switches) {
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(bitcode.join(format!("{library}.bc")));
    }
    let all = run(clang.args(program.options.split(' ')).current_dir(&folder));
    let (_, assembly) = all.split_once("\ngemm:").expect("there is a kernel named gemm");
    Compiled {
        spills: figure(assembly, "; ScratchSize:") > 0,
        occupancy: Some(figure(assembly, "; Occupancy:")),
        assembly: assembly.to_owned(),
    }
}

pub(crate) fn for_intel(chip: &str, extensions: &[String], program: &Program) -> Compiled {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), &program.source).unwrap();
    let mut ocloc = Command::new("ocloc");
    ocloc.args(["compile", "-file", "kernel.cl", "-device", chip, "-options", &program.options]).current_dir(&folder);
    // On its own, ocloc leaves out some extensions that the driver tells the compiler of.
    if !extensions.is_empty() {
        ocloc.args(["-internal_options", &format!("-cl-ext=-all,+{}", extensions.join(",+"))]);
    }
    run(ocloc.env("IGC_ShaderDumpEnable", "1").env("IGC_DumpToCurrentDir", "1"));
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    let listings = files.filter(|path| path.extension().is_some_and(|end| end == "asm"));
    // A kernel that spills is compiled again with its loops rolled, which would hide that. So the first try counts.
    let mut tries: Vec<_> = listings.map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
    tries.retain(|(listing, _)| listing.starts_with("//.kernel gemm"));
    tries.sort_by_key(|(_, path)| fs::metadata(path).unwrap().modified().unwrap());
    let (assembly, _) = tries.into_iter().next().expect("there is a kernel named gemm");
    Compiled {
        spills: assembly.contains("//.spill size") || assembly.contains("//.private memory size"),
        occupancy: None,
        assembly,
    }
}

/// Clang stands in for the front end in NVIDIA's driver, which needs a card. The assembler is NVIDIA's own, and its
/// refusal is the error.
pub(crate) fn for_nvidia((major, minor): (u32, u32), recipe: &Recipe, problem: &Problem) -> Result<Compiled, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), &recipe.program.source).unwrap();
    let mut clang = Command::new("clang-19");
    clang.args(["-x", "cl", "-cl-std=CL1.2", "-O3", "-Dasm=__asm__", "-target", "nvptx64-nvidia-nvcl", "-march=sm_75"]);
    for option in ["-target-feature", "+ptx78", "-mlink-builtin-bitcode", "/usr/lib/clc/nvptx64--nvidiacl.bc"] {
        clang.args(["-Xclang", option]);
    }
    clang.args(["-w", "-S", "kernel.cl", "-o", "-"]).args(recipe.program.options.split(' '));
    let ptx = run(clang.current_dir(&folder));

    let has_two_steps = recipe.program.build == Build::PtxSm90a;
    let target = format!("sm_{major}{minor}{}", if has_two_steps { "a" } else { "" });
    // Clang does not know the newest cards, and does not look into inline instructions.
    let mut assembly =
        ptx.replace(".version 7.8", ".version 8.8").replace(".target sm_75", &format!(".target {target}"));
    if has_two_steps {
        assembly = assembly.replace("//@", "");
    }
    // Clang drops the size of the work-group, which bounds each item's registers.
    let launches = recipe.schedule(&Call::tightly_packed(problem)).launches;
    let group: u64 = launches.iter().find(|launch| launch.kernel == "gemm").unwrap().local.iter().product();
    assemble_ptx(assembly, &target, group)
}

/// For work-groups of `group` items. To serialize `wgmma`, which halves a kernel's speed, counts as a refusal.
pub(crate) fn assemble_ptx(assembly: String, target: &str, group: u64) -> Result<Compiled, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.ptx"), &assembly).unwrap();
    let mut assembler = Command::new(ptxas());
    assembler.args(["-v", "-arch", target, "--maxntid", &group.to_string(), "kernel.ptx"]);
    let output = assembler.current_dir(&folder).output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    // On its own the assembler allows 48 KiB of local memory for any card, though Hopper's driver is known to grant more.
    let mut errors = report.lines().filter(|line| line.contains("error") || line.contains("fatal")).peekable();
    let is_excused = target.starts_with("sm_90")
        && errors.peek().is_some()
        && errors.all(|line| line.contains("too much shared data"));
    if (!output.status.success() && !is_excused) || report.contains("instructions are serialized") {
        return Err(report);
    }
    // The stack frame holds what spills, and also arrays that never reached the registers.
    Ok(Compiled { assembly, spills: figure(&report, "Function properties for gemm\n") > 0, occupancy: None })
}
