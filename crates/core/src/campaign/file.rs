//! Reads a campaign from TOML or JSON.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{Campaign, Method, Strategy};
use crate::{
    FieldSource, Invalid, OWN_PREFIX, Problem, ProblemFields, ProblemSet, Sizes, invalid,
    lenient::{check_start, list, single},
    limits,
};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    format: Value,
    name: String,
    description: Option<String>,
    #[serde(default)]
    priority: Value,
    #[serde(default)]
    seed: Value,
    problems: Vec<ProblemLists>,
    #[serde(default, alias = "family")]
    families: Value,
    /// Hashes of researchers' own kernels.
    #[serde(default, alias = "kernel")]
    kernels: Value,
    #[serde(default)]
    parameters: BTreeMap<String, BTreeMap<String, Value>>,
    strategy: Option<String>,
    #[serde(default)]
    repetitions: Value,
    abandon_slow: Option<bool>,
    #[serde(default)]
    check_every_repetition: bool,
    #[serde(default)]
    survey: bool,
}

/// A Problem's fields by name, each with a list to multiply out.
#[derive(Deserialize)]
struct ProblemLists(BTreeMap<String, Value>);

impl FromStr for Campaign {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}');
        check_start(text)?;
        let file: File = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(|error| invalid!("{error}"))?
        } else {
            toml::from_str(text).map_err(|error| invalid!("{}", error.to_string().trim_end()))?
        };
        file.into_campaign()
    }
}

impl File {
    fn into_campaign(self) -> Result<Campaign, Invalid> {
        if let Some(format) = single("format", &self.format)?.filter(|&format: &u32| format != FORMAT) {
            return Err(invalid!("this release reads campaign format {FORMAT}, not {format}: upgrade gemmcrowd"));
        }
        let name = self.name()?;
        let description = self.description.clone().unwrap_or_default();
        limits::check_text("description", &description)?;
        let problems = self.problems()?;
        let method = self.method()?;
        let priority = single("priority", &self.priority)?.unwrap_or(0);
        let seed = single("seed", &self.seed)?;
        Ok(Campaign { name, description, priority, seed, problems, method, surveys: self.survey })
    }

    fn name(&self) -> Result<String, Invalid> {
        let name = self.name.trim();
        let fits_a_url = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !fits_a_url || !(1..=limits::NAME_CHARS).contains(&name.len()) {
            return Err(invalid!("name must be 1 to {} letters, digits, - and _, not {name:?}", limits::NAME_CHARS));
        }
        Ok(name.to_owned())
    }

    fn problems(&self) -> Result<Vec<Problem>, Invalid> {
        let mut set = ProblemSet::default();
        for (index, lists) in self.problems.iter().enumerate() {
            lists.add_to(&mut set).map_err(|error| invalid!("problems[{index}]: {error}"))?;
        }
        let problems = set.into_vec();
        if problems.is_empty() {
            return Err(invalid!("problems is empty: list at least one"));
        }
        Ok(problems)
    }

    fn method(&self) -> Result<Method, Invalid> {
        let mut parameters = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (family, narrowed) in &self.parameters {
            for (name, values) in narrowed {
                let values = list(&format!("parameters.{family}.{name}"), values)?;
                parameters.entry(family.to_lowercase()).or_default().insert(name.to_lowercase(), values);
            }
        }
        let families = self.families()?;
        let strategy = match &self.strategy {
            Some(name) => name.parse().map_err(|error| invalid!("strategy: {error}"))?,
            None => Strategy::Search,
        };
        let method = Method {
            families,
            parameters,
            strategy,
            repetitions: single("repetitions", &self.repetitions)?,
            abandon_slow: self.abandon_slow.unwrap_or(true),
            check_every_repetition: self.check_every_repetition,
        };
        method.validate()?;
        Ok(method)
    }

    /// Each of a researcher's own kernels is a family too.
    fn families(&self) -> Result<Vec<String>, Invalid> {
        let hashes = list::<String>("kernels", &self.kernels)?;
        let mut names = list::<String>("families", &self.families)?;
        for hash in hashes {
            names.push(format!("{OWN_PREFIX}{}", hash.trim_start_matches(OWN_PREFIX)));
        }
        Ok(names.iter().map(|name| name.to_lowercase()).collect())
    }
}

impl ProblemLists {
    fn add_to(&self, set: &mut ProblemSet) -> Result<(), Invalid> {
        let is_known = |key: &str| ProblemFields::NAMES.contains(&singular(key));
        if let Some(key) = self.0.keys().find(|key| !is_known(key)) {
            return Err(invalid!("unknown field `{key}`: use {}", ProblemFields::NAMES.join(", ")));
        }
        set.add(ProblemFields::read(self)?.combinations(&Problem::COMMON))
    }
}

fn singular(key: &str) -> &str {
    match key {
        "precisions" => "precision",
        "sizes" => "size",
        "batches" => "batch",
        other => other,
    }
}

impl FieldSource for ProblemLists {
    type Error = Invalid;

    fn values<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>, Invalid> {
        let lists = self.0.iter().filter(|(key, _)| singular(key) == name);
        lists.map(|(_, value)| list(name, value)).flatten_ok().collect()
    }

    fn sizes(&self) -> Result<Vec<Sizes>, Invalid> {
        let sizes = self.values("size")?;
        let [m, n, k] = ["m", "n", "k"].map(|name| self.values::<String>(name));
        match [&m?[..], &n?[..], &k?[..]] {
            [[], [], []] if !sizes.is_empty() => Ok(sizes),
            lists @ [[_, ..], [_, ..], [_, ..]] if sizes.is_empty() => Ok(vec![Sizes::of_lists(lists)?]),
            _ => Err(invalid!("give either size, or values for each of m, n and k")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOML: &str = r#"
        name = "skinny"
        families = "Tiled"
        strategy = "Random"
        [[problems]]
        precision = "s, double"
        size = [64, "1Kx8x1K"]
        [[problems]]
        precision = "z"
        m = 1
        n = 2
        k = 3
        trans = "CN"
        [parameters.tiled]
        split_k = 4
        tile_m = [32, 64]
    "#;

    #[test]
    fn toml_and_json_give_the_same_campaign() {
        let campaign: Campaign = TOML.parse().unwrap();
        let problems: Vec<_> = campaign.problems.iter().map(ToString::to_string).collect();
        assert_eq!(
            problems,
            [
                "SGEMM 64x64x64 nn",
                "SGEMM 1024x8x1024 nn",
                "DGEMM 64x64x64 nn",
                "DGEMM 1024x8x1024 nn",
                "ZGEMM 1x2x3 cn"
            ]
        );
        assert_eq!(campaign.method.parameters["tiled"]["split_k"], [4]);
        assert_eq!(
            (campaign.method.strategy, &campaign.method.families[..]),
            (Strategy::Random, &["tiled".to_owned()][..])
        );

        let json = serde_json::to_string(&toml::from_str::<Value>(TOML).unwrap()).unwrap();
        assert_eq!(json.parse(), Ok(campaign.clone()));
        assert_eq!(format!("\u{feff}{}", TOML.replace('\n', "\r\n")).parse(), Ok(campaign));
    }

    #[test]
    fn each_of_m_n_k_and_the_batch_may_be_a_list() {
        let campaign: Campaign =
            "name = 'a'\n[[problems]]\nm = 8\nn = [1, '2:3:1']\nk = '4, 5'\nbatch = [1, 7]".parse().unwrap();
        assert_eq!(
            (campaign.problems.len(), campaign.problems[11].to_string()),
            (12, "SGEMM 8x3x5 nn, batch 7".into())
        );
    }

    #[test]
    fn a_null_from_a_script_is_a_key_left_out() {
        let parse = |more: &str| format!(r#"{{"name": "a", "problems": [{{"size": 8}}]{more}}}"#).parse::<Campaign>();
        assert_eq!(parse(r#", "description": null, "priority": null, "seed": null"#).unwrap(), parse("").unwrap());
    }

    #[test]
    fn a_mistake_is_named() {
        let cases = [
            ("strategy", "stratgy", "stratgy"),
            ("name =", "```toml\nname =", "fence"),
            ("1Kx8x1K", "1Kx8", "problems[0]: size"),
            ("m = 1", "", "problems[1]: give either"),
            ("split_k = 4", "split_k = -4", "parameters.tiled.split_k"),
            ("\"skinny\"", "\"a/b\"", "name must be"),
        ];
        for (right, wrong, message) in cases {
            let error = TOML.replace(right, wrong).parse::<Campaign>().unwrap_err();
            assert!(error.0.contains(message), "{error}");
        }
    }
}
