//! What anyone may ask about a device and a problem, naming the device by its slug or as its driver does.

use axum::{Json, extract::State};
use gemmcrowd_core::{
    Config, DeviceKind, DeviceRecord, ModelKey, ProblemFields, Reported, Stack,
    protocol::{Advice, Best, Match, Provenance},
};
use gemmcrowd_kernels::{Catalog, Recipe, defaults};

use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{Error, ErrorResponses, Result},
    },
    rules::description::Report,
    scheduling::advice::{Asker, advise, offered_entry, similar_entry},
    store::{Entry, Model, Span, Store, Wanted},
};

pub(super) fn hints_parameters() -> impl Iterator<Item = &'static str> {
    let device = ["device", "name", "vendor", "architecture", "compute_units", "type", "stack", "problem"];
    device.into_iter().chain(ProblemFields::NAMES.iter().copied()).chain(["family"])
}

pub(super) fn best_parameters() -> impl Iterator<Item = &'static str> {
    hints_parameters().chain(["evidence"])
}

struct NamedDevice {
    key: ModelKey,
    kind: DeviceKind,
    model: Option<Model>,
    stack: Option<Stack>,
}

impl NamedDevice {
    async fn from(query: &Query, store: &Store) -> Result<Self> {
        let kind = query.get("type")?;
        let (key, model) = match (query.model("device", store).await?, query.get::<String>("name")?) {
            (Some(model), _) => (model.key(), Some(model)),
            (None, Some(name)) => {
                let [vendor, architecture] = [query.get::<String>("vendor")?, query.get("architecture")?];
                let key = ModelKey::new(Reported {
                    vendor: &vendor.unwrap_or_default(),
                    name: &name,
                    kind,
                    architecture: architecture.as_deref(),
                    compute_units: query.get("compute_units")?,
                });
                let model = store.model_named(&Report { key: key.clone(), kind, name }).await?;
                (key, model)
            }
            (None, None) => {
                return Err(Error::bad_request(
                    "device: pass a slug as device, or a driver's name with vendor, architecture and compute_units",
                ));
            }
        };
        let kind = model.as_ref().and_then(|model| model.kind.parse().ok()).or(kind).unwrap_or(DeviceKind::Gpu);
        Ok(Self { key, kind, model, stack: query.get("stack")? })
    }

    fn asker(&self) -> Asker<'_> {
        Asker {
            model: self.model.as_ref().map(|model| model.id),
            stack: self.stack,
            key: &self.key,
            kind: self.kind.as_str(),
            volunteer: None,
        }
    }

    /// What its drivers have reported, under its stack if that is known.
    async fn record(&self, store: &Store) -> Result<Option<DeviceRecord>> {
        let Some(model) = &self.model else { return Ok(None) };
        let records = store.records_of(Some(model.id), Span::ALL).await?.rows.into_iter().map(|used| used.record);
        Ok(records.min_by_key(|record| self.stack.is_some_and(|stack| stack != record.stack())))
    }

    /// For a stranger: limits that nearly every device has.
    fn assumed_record(&self) -> DeviceRecord {
        DeviceRecord {
            name: self.key.name.clone(),
            vendor: self.key.vendor.clone(),
            kind: self.kind,
            architecture: self.key.architecture.clone(),
            platform: String::new(),
            driver: String::new(),
            opencl_version: String::new(),
            compute_units: self.key.compute_units.unwrap_or(8).clamp(1, 4096),
            clock_mhz: 1000,
            memory_bytes: u64::MAX,
            max_allocation_bytes: u64::MAX,
            local_memory_bytes: 32 << 10,
            max_work_group_size: 256,
            wave_width: None,
            vector_width: 8,
            double_precision: true,
            unified_memory: false,
            stack: self.stack.map(|stack| stack.to_string()),
            ..DeviceRecord::default()
        }
    }
}

/// What the crowd has measured, to steer a search.
#[utoipa::path(get, path = "/api/v1/hints", responses((status = 200, body = Advice), ErrorResponses))]
pub(super) async fn hints(State(App { store, .. }): State<App>, query: Query) -> Result<Json<Advice>> {
    query.check_names(hints_parameters())?;
    let problem = query.problem()?;
    let family = query.family()?;
    let families = family.as_ref().map(std::slice::from_ref);
    Ok(Json(advise(&store, &NamedDevice::from(&query, &store).await?.asker(), &problem, families).await?))
}

/// The best known kernel for a device and a problem.
#[utoipa::path(get, path = "/api/v1/best", responses((status = 200, body = Best), ErrorResponses))]
pub(super) async fn best(State(App { store, .. }): State<App>, query: Query) -> Result<Json<Best>> {
    query.check_names(best_parameters())?;
    let (problem, filter) = (query.problem()?, query.entry_filter(&store).await?);
    let named = NamedDevice::from(&query, &store).await?;
    let (asker, reported) = (named.asker(), named.record(&store).await?);
    let record = reported.clone().unwrap_or_else(|| named.assumed_record());
    let answer = |fit, config: &Config, source| {
        Ok(Json(Best { fit, problem, config: config.clone(), source, record: reported.clone() }))
    };
    // The model's own entry is known to run, whatever limits some stranger's record claims.
    if let Some(own) = asker.own_entry(&problem)
        && let Some(entry) = offered_entry(&store, own, &filter).await?
    {
        return answer(Match::Exact, &entry.standing.config, Some(provenance(&entry)));
    }
    let with_clblast = Catalog { has_clblast: true, own: Vec::new() };
    let fits = |config: &Config| {
        Recipe::serves(config, &problem, &record)
            || with_clblast.routine(config, &problem, &record).is_ok_and(|routine| routine.program().is_none())
    };
    let is_wanted = |config: &Config| fits(config) && filter.family().is_none_or(|family| family == config.family);

    let default = || {
        let none = || Error::not_found(format!("no such kernel runs {problem} on this device"));
        answer(Match::Default, &defaults(&record, &problem).into_iter().find(is_wanted).ok_or_else(none)?, None)
    };

    if let (Some(model), None) = (asker.model, filter.family()) {
        let (stack, evidence) = (named.stack.unwrap_or(record.stack()), filter.least_evidence);
        let (selector, probed) =
            store.selector(Wanted { model, stack, precision: problem.precision, evidence }).await?;
        let chooser = selector.map(|selector| selector.for_device(&DeviceRecord { probed, ..record.clone() }));
        if let Some(chooser) = chooser.filter(|chooser| chooser.covers(&problem)) {
            match chooser.corrections(&problem).iter().find(|config| is_wanted(config)) {
                Some(config) => return answer(Match::Similar, config, None),
                None => return default(),
            }
        }
    }
    if let Some(entry) = similar_entry(&store, &asker, &problem, &filter, fits).await? {
        return answer(Match::Similar, &entry.standing.config, Some(provenance(&entry)));
    }
    default()
}

fn provenance(entry: &Entry) -> Provenance {
    let best = &entry.standing;
    Provenance {
        device: entry.model.link(),
        problem: entry.problem,
        timing: entry.timing(best),
        evidence: best.tally.evidence,
        result_id: best.tally.result_id,
        stack: entry.stack.to_string(),
        is_default: best.tally.is_default,
    }
}
