//! What one machine reached, and where that lies among the others.

use gemmcrowd_core::{
    Precision, Problem, Stack,
    protocol::{MachineSpeed, MachineSummary, Place, ShareOfLibrary},
};
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::{Result, Store, models::model, parsed};

pub(crate) struct Machine {
    pub summary: MachineSummary,
    /// The other machines of its model, each with its best time for the first of the speeds.
    pub others: Vec<(Stack, f64)>,
}

/// Whose finals stand for a machine.
#[derive(FromRow)]
struct Owner {
    volunteer_id: Uuid,
    machine: Uuid,
    model_id: i64,
    stack: String,
    driver: String,
    /// The records of that model, stack and driver.
    records: Vec<i64>,
}

/// The machine's fastest final for a problem.
#[derive(FromRow)]
struct Best {
    problem_id: i64,
    #[sqlx(json)]
    problem: Problem,
    ranked_models: i64,
    winner_id: Uuid,
    time_ms: f64,
    gain: f64,
    ties_default: bool,
}

impl Best {
    fn gflops(&self) -> f64 {
        self.problem.gflops(self.time_ms)
    }
}

impl Store {
    /// `None` unless it has a final that ranks.
    pub(crate) async fn machine(&self, id: Uuid) -> Result<Option<Machine>> {
        let connection = &mut *self.pool.acquire().await?;
        let Some(owner) = owner(connection, id).await? else { return Ok(None) };
        let sql = "SELECT DISTINCT ON (problem_id) f.*, problem, ranked_models FROM finals f JOIN problems p ON p.id = problem_id
                   WHERE machine = $1 AND volunteer_id = $2 AND record_id = ANY($3) ORDER BY problem_id, time_ms, winner_id";
        let query = sqlx::query_as(sql).bind(id).bind(owner.volunteer_id).bind(&owner.records);
        let bests: Vec<Best> = query.fetch_all(&mut *connection).await?;
        let shown = representative(&bests);
        let Some(first) = shown.first() else { return Ok(None) };

        let sql = "SELECT DISTINCT ON (machine) stack, time_ms FROM finals
                   WHERE model_id = $1 AND problem_id = $2 AND machine <> $3 ORDER BY machine, time_ms";
        let query = sqlx::query_as(sql).bind(owner.model_id).bind(first.problem_id).bind(id);
        let others: Vec<(String, f64)> = query.fetch_all(&mut *connection).await?;
        let faster = others.iter().filter(|(_, time_ms)| *time_ms < first.time_ms).count();
        let among_machines = Place { place: faster as u32 + 1, of: others.len() as u32 + 1 };

        let sql = "WITH rows AS (SELECT model_id, gflops FROM standings WHERE problem_id = $2 AND is_shown)
                   SELECT count(*) FILTER (WHERE gflops > (SELECT coalesce(max(gflops), $3) FROM rows WHERE model_id = $1)), count(*)
                   FROM rows WHERE model_id <> $1";
        let query = sqlx::query_as(sql).bind(owner.model_id).bind(first.problem_id).bind(first.gflops());
        let (faster_models, other_models): (i64, i64) = query.fetch_one(&mut *connection).await?;

        let mut speeds = Vec::new();
        for best in shown {
            speeds.push(speed(connection, &owner, best).await?);
        }
        let summary = MachineSummary {
            device: model(connection, owner.model_id).await?.link(),
            stack: owner.stack,
            driver: owner.driver,
            problems: bests.len() as u32,
            speeds,
            among_machines,
            among_models: Place { place: faster_models as u32 + 1, of: other_models as u32 + 1 },
        };
        let others = others.into_iter().map(|(stack, time_ms)| Ok((parsed(&stack)?, time_ms)));
        Ok(Some(Machine { summary, others: others.collect::<Result<_>>()? }))
    }
}

/// Anyone who has the page's address can send results under the machine's id. So the page is the first sender's,
/// until they give up their token.
async fn owner(connection: &mut PgConnection, machine: Uuid) -> Result<Option<Owner>> {
    let sql = "SELECT volunteer_id, machine, r.model_id, r.stack, r.driver,
                      ARRAY(SELECT id FROM device_records WHERE (model_id, stack, driver) = (r.model_id, r.stack, r.driver)) AS records
               FROM (SELECT f.* FROM finals f JOIN volunteers v ON v.id = volunteer_id WHERE machine = $1
                     ORDER BY token_hash IS NULL, min(position) OVER (PARTITION BY volunteer_id), measured_at DESC LIMIT 1) latest
               JOIN device_records r ON r.id = record_id";
    sqlx::query_as(sql).bind(machine).fetch_optional(connection).await
}

/// The common problem, or else the one that the most models have; then the fastest of each precision.
fn representative(bests: &[Best]) -> Vec<&Best> {
    let first = bests.iter().max_by_key(|it| (it.problem == Problem::COMMON, it.ranked_models, it.gflops() as u64));
    let fastest_in = |precision| {
        let of_precision = bests.iter().filter(|best| best.problem.precision == precision);
        of_precision.max_by(|one, other| one.gflops().total_cmp(&other.gflops()))
    };
    let rest = Precision::ALL.into_iter().filter_map(fastest_in);
    first.into_iter().chain(rest.filter(|best| first.is_none_or(|first| first.problem != best.problem))).collect()
}

async fn speed(connection: &mut PgConnection, owner: &Owner, best: &Best) -> Result<MachineSpeed> {
    let probed = if best.problem.precision.is_double() { Precision::D } else { Precision::S };
    let sql = "SELECT (finding ->> 'gflops')::float8 FROM counted_observations o JOIN problems p ON p.id = problem_id
               WHERE record_id = ANY($1) AND (volunteer_id, machine, kind, problem ->> 'precision') = ($2, $3, 'peak', $4)
               ORDER BY measured_at DESC LIMIT 1";
    let query = sqlx::query_scalar(sql).bind(&owner.records).bind(owner.volunteer_id).bind(owner.machine);
    let peak: Option<f64> = query.bind(probed.as_str()).fetch_optional(&mut *connection).await?;

    // The speed shown is the machine's fastest, so the share is the one beside its fastest winner.
    let sql = "SELECT DISTINCT ON (library) library, time_ms / winner_ms, is_host_bound FROM library_timings
               WHERE record_id = ANY($1) AND (volunteer_id, machine, problem_id) = ($2, $3, $4) ORDER BY library, winner_ms";
    let query = sqlx::query_as(sql).bind(&owner.records).bind(owner.volunteer_id).bind(owner.machine);
    let libraries: Vec<(String, f64, bool)> = query.bind(best.problem_id).fetch_all(connection).await?;
    let share = |(library, share, is_host_bound): (String, _, _)| {
        Ok(ShareOfLibrary { library: parsed(&library)?, share, is_host_bound })
    };
    Ok(MachineSpeed {
        problem: best.problem,
        result_id: best.winner_id,
        gflops: best.gflops(),
        gain: best.gain,
        ties_default: best.ties_default,
        share_of_peak: peak.map(|peak| best.gflops() / peak),
        libraries: libraries.into_iter().map(share).collect::<Result<_>>()?,
    })
}
