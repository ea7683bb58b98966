//! The end of a contribution, fit to paste into a forum.

use gemmcrowd_core::{
    Problem, Stack,
    protocol::{MachineSpeed, MachineSummary, News, Place},
    statistics::format_rate,
};
use itertools::Itertools;

/// What the site says of a machine, what was new to it in these uploads, and the link.
pub(super) fn describe(summary: &MachineSummary, news: &[News], page: &str) -> String {
    let MachineSummary { device, stack, driver, speeds, among_machines, among_models, .. } = summary;
    let stack = stack.parse().map_or(stack.as_str(), |stack: Stack| stack.title());
    let mut lines = vec![format!("{} ({stack} {driver}), by gemmcrowd {}", device.name, env!("CARGO_PKG_VERSION"))];
    lines.extend(speeds.iter().map(speed));
    lines.extend(speeds.first().map(|first| places(&first.problem, *among_machines, *among_models)));
    lines.extend(novelties(news).map(|list| format!("New to the site: {list}.")));
    lines.push(page.to_owned());
    lines.join("\n")
}

fn speed(speed: &MachineSpeed) -> String {
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let of_peak = speed.share_of_peak.map(|share| {
        let caveat = if share > 1.0 { " (probed without matrix units)" } else { "" };
        format!("{} of its peak{caveat}", percent(share))
    });
    let of_libraries = speed.libraries.iter().map(|it| {
        let caveat = if it.is_host_bound { " (bound by the host)" } else { "" };
        format!("{} of {}{caveat}", percent(it.share), it.library.title())
    });
    let gain = match speed.ties_default {
        true => "as fast as untuned".to_owned(),
        false => format!("{:.2}x untuned", speed.gain),
    };
    let remarks = of_peak.into_iter().chain(of_libraries).chain([gain]).join(", ");
    format!("  {}: {} GFLOP/s, {remarks}", speed.problem, format_rate(speed.gflops))
}

fn places(problem: &Problem, machines: Place, models: Place) -> String {
    let machine = match (machines, machines.percentile()) {
        (Place { of: 1, .. }, _) => "the only machine of its model so far".to_owned(),
        (Place { place, of }, None) => format!("number {place} of {of} machines of its model"),
        (Place { of, .. }, Some(share)) => {
            format!("at least as fast as {share}% of the {} other machines of its model", of - 1)
        }
    };
    format!("At {problem} it is {machine}, and the model is number {} of {}.", models.place, models.of)
}

fn novelties(news: &[News]) -> Option<String> {
    let entries = |of: fn(&News) -> &Vec<Problem>, adjective: &str| match news.iter().flat_map(of).unique().count() {
        0 => None,
        1 => Some(format!("1 {adjective} entry")),
        count => Some(format!("{count} {adjective} entries")),
    };
    let parts = [
        news.iter().any(|news| news.is_new_model).then(|| "this model".to_owned()),
        entries(|news| &news.first_entries, "first"),
        entries(|news| &news.taken_entries, "improved"),
        entries(|news| &news.confirmed_entries, "confirmed"),
    ];
    Some(parts.into_iter().flatten().join(", ")).filter(|list| !list.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn summary(place: u32, of: u32) -> MachineSummary {
        let speed = json!({
            "problem": Problem::COMMON, "result_id": uuid::Uuid::nil(), "gflops": 950.0, "gain": 1.25, "ties_default": false,
            "share_of_peak": 0.8, "libraries": [{ "library": "cublas", "share": 1.04, "is_host_bound": false }],
        });
        let summary = json!({
            "device": { "name": "Rocket 9", "slug": "rocket-9" }, "stack": "new", "driver": "1.0", "problems": 1,
            "speeds": [speed], "among_machines": { "place": place, "of": of }, "among_models": { "place": 4, "of": 30 },
        });
        serde_json::from_value(summary).unwrap()
    }

    #[test]
    fn a_summary_has_speeds_places_news_and_the_link_and_counts_an_entry_once() {
        let first = News { is_new_model: true, first_entries: vec![Problem::COMMON], ..News::default() };
        let text = describe(&summary(2, 3), &[first.clone(), first], "the link");
        let lines = [
            "  SGEMM 1024x1024x1024 nn: 950 GFLOP/s, 80% of its peak, 104% of cuBLAS, 1.25x untuned",
            "At SGEMM 1024x1024x1024 nn it is number 2 of 3 machines of its model, and the model is number 4 of 30.",
            "New to the site: this model, 1 first entry.",
            "the link",
        ];
        assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), lines);
    }

    #[test]
    fn a_percentile_needs_many_machines_and_no_news_gets_no_line() {
        let text = describe(&summary(3, 21), &[News::default()], "the link");
        assert!(text.contains("as fast as 90% of the 20 other") && !text.contains("New"), "{text}");
    }
}
