use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use gemmcrowd_core::{Method, protocol::Advice, statistics::format_rate};
use gemmcrowd_kernels::Family;
use uuid::Uuid;

use super::Context;
use crate::{
    advice::check_problem,
    api::Api,
    options::Usage,
    terminal::{note, print, range, table},
    tuning::{Budget, Job, tune},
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
        if config.revision != published.config.revision {
            note(format!(
                "It was measured with revision {} of {}. This is today's code for the same parameters.",
                published.config.revision, config.family
            ));
        }

        let advice = Advice { incumbent: Some(config.clone()), ..Advice::default() };
        let job =
            Job { problem, method: Method::default(), seed: 0, budget: Budget::Evaluations(0), advice, campaign: None };
        let tuned = tune(&context.home, &device, &job)?;
        let Some(here) = tuned.finalists.iter().find(|finalist| finalist.config == config) else {
            bail!("{config} did not compute the right result on {}; `gemmcrowd upload` reports that", device.title());
        };
        let gain = tuned.default.as_ref().map(|default| default.timing.time_ms.median / here.timing.time_ms.median);
        let lines = [
            ("Published", published.device.name, published.gflops, published.gain),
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
            let verdict = if theirs.max(ours) <= gemmcrowd_core::protocol::AGREEMENT * theirs.min(ours) {
                "agree within"
            } else {
                "differ by more than"
            };
            print(format!("The gains over the default {verdict} 10%."))?;
        }
        note(format!("`gemmcrowd upload --server {}` adds your vote.", api.address));
        Ok(())
    }
}
