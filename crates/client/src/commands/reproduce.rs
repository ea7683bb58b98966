use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use gemmcrowd_core::{
    ModelKey, Reported,
    protocol::{Advice, PublishedResult},
    ranking::AGREEMENT,
    statistics::format_rate,
};
use gemmcrowd_kernels::Family;
use uuid::Uuid;

use super::Context;
use crate::{
    device::Device,
    home::Home,
    sync::{Account, advice::check_problem, api::Api},
    terminal::{note, print, range, table},
    tuning::{Budget, Job, Tuned, tune},
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    /// A result's page, such as https://example.org/results/ID
    #[arg(value_name = "RESULT_URL")]
    url: String,
    /// The descriptor, if the result is of a researcher's own kernel
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
}

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let parsed = self
            .url
            .split(['?', '#'])
            .next()
            .unwrap_or_default()
            .trim()
            .trim_end_matches('/')
            .rsplit_once("/results/")
            .and_then(|(site, id)| Some((site, id.parse::<Uuid>().ok()?)));
        let (site, id) = parsed.ok_or_else(|| {
            Usage(format!("{:?} is no result's address: it should end in /results/ and an id", self.url))
        })?;
        let api = Api::new(site.trim_end_matches("/api/v1"))?;
        let published = api.result(id)?;
        let (device, problem) = (context.device_with(self.kernel.as_slice())?, published.problem);
        let check = || {
            check_problem(&device, &problem)?;
            device.catalog.routine(&published.config, &problem, &device.record)?;
            anyhow::Ok(Family::current(&published.config, problem.precision)?)
        };
        let config = check().context("nothing was run")?;

        let advice = Advice { incumbent: Some(config.clone()), ..Advice::default() };
        let job = Job { advice, ..Job::new(problem, 0, Budget::Evaluations(0)) };
        let tuned = tune(&context.home, &device, &job)?;
        let Some(here) = tuned.finalists.iter().find(|finalist| finalist.config == config) else {
            bail!("{config} did not compute the right result on {}; `gemmcrowd upload` reports that", device.title());
        };
        let gain = tuned.default.as_ref().map(|default| default.timing.time_ms.median / here.timing.time_ms.median);
        let lines = [
            ("Published", published.device.name.clone(), published.gflops, published.gain),
            ("Here", device.title(), Some(here.timing.gflops), gain),
        ];
        let rows = lines.map(|(source, device, gflops, gain)| {
            let rate = gflops.map_or([published.outcome.label().to_owned(), String::new()], |gflops| {
                [format_rate(gflops.median), range(&gflops)]
            });
            [&[source.to_owned(), device][..], &rate, &[gain.map_or(String::new(), |gain| format!("{gain:.2}x"))]]
                .concat()
        });
        print(format!(
            "{problem}: {config}\n\n{}\n",
            table(&["", "Device", "GFLOP/s", "95% interval", "Over the default"], &[2, 3, 4], rows)
        ))?;
        if let (Some(theirs), Some(ours)) = (published.gain, gain) {
            let agree = theirs.max(ours) <= AGREEMENT * theirs.min(ours);
            let verdict = if agree { "agree within" } else { "differ by more than" };
            print(format!("The gains over the default {verdict} a factor of {AGREEMENT}."))?;
        }
        let effect = effect_of_uploading(&api, &context.home, &device, &published, &tuned)?;
        note(format!("`gemmcrowd upload --server {}` {effect}.", api.address));
        Ok(())
    }
}

fn effect_of_uploading(
    api: &Api,
    home: &Home,
    device: &Device,
    published: &PublishedResult,
    tuned: &Tuned,
) -> Result<String> {
    let Some(default) = tuned.default.as_ref().filter(|_| !tuned.drifted) else {
        return Ok("adds no vote, because the default did not run steadily beside it".to_owned());
    };
    let by_name = || ModelKey::new(Reported { name: &published.device.name, ..Reported::default() });
    let (ours, stack) = (device.record.model(), device.record.stack());
    let is_same_model = match api.model(&published.device.slug).ok().flatten() {
        Some(theirs) => theirs.fits(&ours),
        None => by_name().shares_a_name_with(&ours),
    };
    let volunteer = Account::at(api, home).token()?.and_then(|token| api.volunteer(&token).ok());
    Ok(if default.config == published.config {
        "adds no vote: only a search that finds nothing better votes for the default".to_owned()
    } else if !is_same_model {
        format!("votes for this kernel on {}, and confirms nothing about {}", device.title(), published.device.name)
    } else if published.stack != stack.as_str() {
        format!("votes for this kernel under {}, and confirms nothing about the result's own stack", stack.title())
    } else if volunteer.is_some_and(|volunteer| volunteer.id == published.contributor) {
        "renews your vote and confirms nothing, because the result is your own".to_owned()
    } else {
        "adds your vote, unless this machine has voted for it already".to_owned()
    })
}
