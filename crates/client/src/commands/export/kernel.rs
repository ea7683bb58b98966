//! A kernel, as a folder that any OpenCL host can run.

use std::fs;

use anyhow::{Context as _, Result, bail};
use gemmcrowd_core::{
    Config, DeviceRecord, Origin, Problem,
    protocol::{Best, Match},
};
use gemmcrowd_engine::{Candidate, Source};
use gemmcrowd_kernels::{Catalog, Export, Family, Pedigree};

use super::{Context, Options, subject::Subject};
use crate::{
    sync::api::Api,
    terminal::{note, print},
    tuning::{Session, knowledge::Knowledge},
    usage::Usage,
};

struct Chosen {
    config: Config,
    record: DeviceRecord,
    pedigree: Pedigree,
}

impl Chosen {
    fn new(config: Config, record: &DeviceRecord, how: &str) -> Self {
        let pedigree = Pedigree {
            device: record.model().title(),
            driver: Some(record.driver_title()),
            chosen: how.to_owned(),
            ..Pedigree::default()
        };
        Self { config, record: record.clone(), pedigree }
    }

    fn known(Candidate { config, source, needs_check, gflops }: Candidate, record: &DeviceRecord) -> Self {
        let how = match source {
            Source::Tuned if needs_check => "tuned for this problem under another driver",
            Source::Tuned => "tuned for this problem",
            Source::LocalSelector => "chosen by its selector",
            Source::CrowdSelector => "chosen by the crowd table",
            Source::NearbyProblem => "tuned for a nearby problem",
            Source::Default => "the untuned default",
        };
        let mut chosen = Self::new(Config::clone(&config), record, how);
        (chosen.pedigree.gflops, chosen.pedigree.checked) = (gflops, source == Source::Tuned && !needs_check);
        chosen
    }

    /// Checks a server's Config.
    fn published(best: Best, problem: &Problem, subject: &Subject) -> Result<Self> {
        let config = Family::current(&best.config, problem.precision)
            .context("the server's kernel cannot be used (a newer gemmcrowd may have it)")?;
        best.record.iter().try_for_each(DeviceRecord::validate).context("the server's device cannot be used")?;
        let record = subject.record().cloned().or(best.record);
        let device = match (&record, &best.source, subject) {
            (Some(record), ..) => record.model().title(),
            (None, Some(source), _) => source.device.name.clone(),
            (None, None, Subject::Slug(slug)) => slug.clone(),
            (None, None, _) => String::new(),
        };
        let chosen = match (&best.source, best.fit) {
            (Some(it), _) => {
                format!("the entry on the server for {} on {}, evidence {}", it.problem, it.device.name, it.evidence)
            }
            (None, Match::Default) => "the untuned default, as the server has no result for this".to_owned(),
            (None, _) => "chosen by the selector on the server".to_owned(),
        };
        let gflops = best.source.filter(|_| best.fit == Match::Exact).map(|source| source.timing.gflops.median);
        let pedigree = Pedigree {
            device,
            driver: record.as_ref().map(DeviceRecord::driver_title),
            chosen,
            gflops,
            checked: false,
        };
        Ok(Self { config, record: record.unwrap_or_default(), pedigree })
    }
}

impl Options {
    /// In order of preference.
    fn choices(&self, context: &Context, subject: &Subject, problem: &Problem) -> Result<Vec<Chosen>> {
        let family = self.family()?;
        if family.as_deref().is_some_and(|family| Origin::of(family) != Origin::BuiltIn) {
            bail!(Usage::of("that family's source is not ours to write; --format clblast writes CLBlast's parameters"));
        }
        let ask = || {
            let best = |api: Api| api.best(subject.to_the_server(), problem, family.as_deref());
            context.server_to_ask()?.map(best).transpose()
        };
        let Some(record) = subject.record() else {
            return ask()?.into_iter().map(|best| Chosen::published(best, problem, subject)).collect();
        };
        record.can_run(problem)?;
        if let Some(choice) = &self.config {
            return Ok(vec![Chosen::new(
                choice.resolve(record, &Catalog::default(), problem)?,
                record,
                "chosen by --config",
            )]);
        }
        let own = Knowledge::of(&context.home, record, subject.identity()).candidates(problem, family.as_deref())?;
        let is_tuned = own[0].source == Source::Tuned;
        let is_own_better = |best: &Best| match best.fit {
            Match::Exact => false,
            Match::Similar => is_tuned || own[0].source == Source::LocalSelector,
            Match::Default => true,
        };
        // A variable in a shell's profile is no wish to pass over what was tuned here.
        let offered = if context.globals.server.is_some() || !is_tuned { ask()? } else { None };
        match offered.filter(|best| !is_own_better(best)) {
            Some(best) => Ok(vec![Chosen::published(best, problem, subject)?]),
            None => Ok(own.into_iter().map(|candidate| Chosen::known(candidate, record)).collect()),
        }
    }

    /// The first choice that is right, where the device is here to tell.
    fn choose(&self, context: &Context, problem: &Problem) -> Result<Chosen> {
        let has_server = context.named_server().is_some() && self.config.is_none();
        let subject = Subject::find(context, self.devices.as_deref(), has_server)?;
        let mut refusal = None;
        for mut chosen in self.choices(context, &subject, problem)? {
            let (Subject::Here(device), false) = (&subject, chosen.pedigree.checked) else {
                // A file of `devices` may describe another machine than the one whose journal this is.
                chosen.pedigree.checked &= self.devices.is_none();
                return Ok(chosen);
            };
            match Session::open(device, problem.with_size([1; 3]).in_whole_blocks())?.verify(&chosen.config)? {
                Ok(()) => return Ok(Chosen { pedigree: Pedigree { checked: true, ..chosen.pedigree }, ..chosen }),
                Err(failure) => refusal = Some(failure),
            }
        }
        let cause = refusal.map_or(String::new(), |failure| format!(": {failure}"));
        bail!("that kernel does not work here (`gemmcrowd tune` finds one that does){cause}")
    }

    pub(super) fn write_kernel(&self, context: &Context) -> Result<()> {
        let problem = self.one_problem()?;
        let Chosen { config, record, pedigree } = self.choose(context, &problem)?;
        note(&pedigree);
        if pedigree.gflops.is_none() && self.config.is_none() {
            note(format!(
                "{problem} was not tuned on that device. `gemmcrowd tune` with the same flags may do better."
            ));
        }
        let export = Export {
            config: &config,
            problem: &problem,
            device: &record,
            pedigree,
            prefix: self.prefix.clone().unwrap_or_default(),
        };
        let files = export.files()?;
        // An earlier export may be replaced, but not someone's own README.md.
        let taken = files.iter().map(|file| self.out.join(file.name)).find(|path| path.exists());
        if let Some(path) = taken.filter(|_| !self.out.join("plan.json").exists()) {
            bail!("{} exists and is not from an export: choose another folder with --out", path.display());
        }
        let write = || {
            fs::create_dir_all(&self.out)
                .and_then(|()| files.iter().try_for_each(|file| fs::write(self.out.join(file.name), &file.text)))
        };
        write().with_context(|| format!("cannot write the folder {}", self.out.display()))?;
        Ok(print(format!("{problem}: {config}\nWritten to {}; its README.md says how to run it.", self.out.display()))?)
    }
}
