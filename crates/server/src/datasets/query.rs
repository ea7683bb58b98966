//! Query parameters, read so that a wrong one is named.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    str::FromStr,
};

use gemmcrowd_core::{Evidence, FailureKind, FieldSource, Problem, ProblemFields, Sizes, limits};

use super::error::{Error, Result};
use crate::{
    rules::description::search_words,
    store::{DeviceFilter, EntryFilter, Heads, Model, Order, ResultFilter, Stacks, Store},
};

/// An empty value counts as none, because a form sends all of its fields.
#[derive(Debug, Clone, Default)]
pub(crate) struct Query {
    values: BTreeMap<String, String>,
    /// A name that came with two values.
    repeated: Option<String>,
}

impl FromIterator<(String, String)> for Query {
    fn from_iter<Pairs: IntoIterator<Item = (String, String)>>(pairs: Pairs) -> Self {
        let mut query = Self::default();
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.trim().is_empty()) {
            if query.values.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                query.repeated = Some(name);
            }
        }
        query
    }
}

/// As a link writes it, from the question mark on.
impl Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "?{}", serde_urlencoded::to_string(&self.values).expect("pairs of strings always encode"))
    }
}

impl Query {
    /// For the API, where a misspelt filter would give other rows without a word. Links to pages gather parameters.
    pub(crate) fn check_names<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let known = Vec::from_iter(known);
        if let Some(name) = self.values.keys().find(|name| !known.contains(&name.as_str())) {
            let choices = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(Error::bad_parameter(format!(
                "{name:.64} is no parameter of this route, which takes {choices}"
            )));
        }
        match &self.repeated {
            Some(name) => Err(Error::bad_parameter(format!("{name} has two values: give one, or ask twice"))),
            None => Ok(()),
        }
    }

    /// Without the parameters that are not among `names`.
    pub(crate) fn only(&self, names: &[&str]) -> Self {
        self.values.clone().into_iter().filter(|(name, _)| names.contains(&name.as_str())).collect()
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", |value| value.trim())
    }

    pub(crate) fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let text = self.text(name);
        limits::check_text(name, text).map_err(Error::bad_parameter)?;
        (!text.is_empty())
            .then(|| text.parse().map_err(|error| Error::bad_parameter(format!("{name}={text}: {error}"))))
            .transpose()
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// With a value for a parameter that it lacks.
    pub(crate) fn or(mut self, name: &str, value: &str) -> Self {
        self.values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
        self
    }

    /// An empty value takes the parameter away.
    pub(crate) fn setting(&self, name: &str, value: impl ToString) -> Self {
        let kept = self.values.clone().into_iter().filter(|(other, _)| other != name);
        kept.chain([(name.to_owned(), value.to_string())]).collect()
    }

    /// The same query with one parameter changed, from the first page of every list.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> Self {
        let kept = self.values.clone().into_iter().filter(|(other, _)| !other.ends_with("page") && other != "cursor");
        Self::from_iter(kept).setting(name, value)
    }

    /// With `problem=s-1024x1024x1024-nn` as its fields. One that is also given apart takes the key's place.
    pub(crate) fn with_problem_spelt_out(&self) -> Result<Self> {
        let key = self.text("problem");
        if key.is_empty() {
            return Ok(self.clone());
        }
        let malformed = || Error::bad_parameter(format!("problem={key}: write it like {}", Problem::COMMON.key()));
        let mut fields = Problem::split_key(key).ok_or_else(malformed)?;
        fields.retain(|(name, _)| *name != "size" || self.text("m").is_empty());
        Ok(fields.into_iter().fold(self.setting("problem", ""), |query, (name, value)| query.or(name, value)))
    }

    pub(crate) fn problem_fields(&self) -> Result<ProblemFields> {
        ProblemFields::read(&self.with_problem_spelt_out()?)
    }

    /// What is left out is the common problem's.
    pub(crate) fn problem(&self) -> Result<Problem> {
        let problem = self.problem_fields()?.combinations(&Problem::COMMON).next().unwrap_or(Problem::COMMON);
        problem.validate().map_err(|error| Error::bad_parameter(format!("size: {error}")))?;
        Ok(problem)
    }

    pub(crate) fn problem_if_named(&self) -> Result<Option<Problem>> {
        (!self.text("problem").is_empty()).then(|| self.problem()).transpose()
    }

    /// The model whose slug a parameter holds.
    pub(crate) async fn model(&self, name: &str, store: &Store) -> Result<Option<Model>> {
        let Some(slug) = self.get::<String>(name)? else { return Ok(None) };
        store
            .public_model(&slug)
            .await?
            .map(Some)
            .ok_or_else(|| Error::not_found(format!("{name}={slug}: there is no such device")))
    }

    pub(crate) async fn result_filter(&self, store: &Store) -> Result<ResultFilter> {
        let known = |status: String| {
            let wrong = || {
                Error::bad_parameter(format!(
                    "status={status}: choose from {}",
                    statuses().collect::<Vec<_>>().join(", ")
                ))
            };
            statuses().find(|known| known.eq_ignore_ascii_case(&status)).ok_or_else(wrong)
        };
        Ok(ResultFilter {
            device: self.device_filter(store).await?,
            problem: self.problem_fields()?,
            family: self.family()?,
            stack: self.get("stack")?,
            driver: self.get("driver")?,
            contributor: self.get("contributor")?,
            campaign: self.get("campaign")?,
            purpose: self.get("purpose")?,
            status: self.get("status")?.map(known).transpose()?,
            ..ResultFilter::ANY
        })
    }

    pub(crate) fn family(&self) -> Result<Option<String>> {
        let name = self.get::<String>("family")?.as_deref().map(gemmcrowd_kernels::Family::parse_name).transpose();
        name.map_err(|error| Error::bad_parameter(format!("family: {error}")))
    }

    /// Those of `q`, for a search of volunteers. Pages put the start of an id in brackets after a name that is taken.
    pub(crate) fn words(&self) -> Result<Vec<String>> {
        let typed = self.get::<String>("q")?.unwrap_or_default();
        Ok(typed.split_whitespace().map(|word| word.trim_matches(['(', ')']).to_owned()).collect())
    }

    pub(crate) async fn device_filter(&self, store: &Store) -> Result<DeviceFilter> {
        Ok(DeviceFilter {
            model: self.model("device", store).await?.map(|model| model.id),
            vendor: self.get("vendor")?,
            kind: self.get("type")?,
            words: search_words(&self.get::<String>("q")?.unwrap_or_default()),
        })
    }

    pub(crate) async fn entry_filter(&self, store: &Store) -> Result<EntryFilter> {
        Ok(EntryFilter {
            problem: self.problem_fields()?,
            device: self.device_filter(store).await?,
            heads: Heads::of(self.family()?),
            stacks: self.get("stack")?.unwrap_or(Stacks::Best),
            least_evidence: self.get("evidence")?.unwrap_or(Evidence::Single),
            found_by: self.get("contributor")?,
            confirmed_by: self.get("confirmed_by")?,
            order: self.get("sort")?.unwrap_or(Order::Speed),
            is_reversed: self.get("reverse")?.unwrap_or(false),
            ..EntryFilter::ANY
        })
    }
}

impl FieldSource for Query {
    type Error = Error;

    fn values<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        Ok(Vec::from_iter(self.get(name)?))
    }

    fn sizes(&self) -> Result<Vec<Sizes>> {
        match (self.get::<Sizes>("size")?, [self.get("m")?, self.get("n")?, self.get("k")?]) {
            (None, [None, None, None]) => Ok(Vec::new()),
            (None, [Some(m), Some(n), Some(k)]) => Ok(vec![Sizes(vec![[m, n, k]])]),
            (Some(sizes), [None, None, None]) if sizes.0.len() == 1 => Ok(vec![sizes]),
            _ => Err(Error::bad_parameter("size: give one size, or all of m, n and k")),
        }
    }
}

pub(crate) fn statuses() -> impl Iterator<Item = &'static str> {
    ["timed", "abandoned", "failed"].into_iter().chain(FailureKind::ALL.iter().map(|kind| kind.as_str()))
}
