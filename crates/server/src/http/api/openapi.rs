//! The API's description, generated from the handlers and the datasets.

use gemmcrowd_core::{
    DeviceKind, Evidence, Precision, ProblemFields, Purpose, Stack, observation::FindingKind, protocol::ProblemDocument,
};
use gemmcrowd_kernels::Family;
use utoipa::{
    IntoResponses, OpenApi as _, ToSchema,
    openapi::{
        ArrayBuilder, Content, HttpMethod, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, Type,
        path::{OperationBuilder, Parameter, ParameterBuilder, ParameterIn},
        schema::SchemaType,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{
    advice, assignments, batches,
    data::{MOST_ROWS, PAGING},
    imports, machines, results, site, table, volunteers,
};
use crate::{
    datasets::{Dataset, statuses},
    http::error::ErrorResponses,
    store::Order,
};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "gemmcrowd",
        description = "Crowd-tuned OpenCL GEMM kernels. Reading needs no token.  Keys may be added."
    ),
    paths(
        site::site,
        volunteers::register,
        volunteers::rejoin,
        volunteers::receipts,
        volunteers::show,
        volunteers::change,
        volunteers::forget,
        assignments::assign,
        batches::upload,
        imports::upload,
        advice::hints,
        advice::best,
        table::table,
        machines::machine,
        results::result,
        results::kernel
    ),
    components(schemas(ProblemDocument))
)]
struct Handlers;

fn parameter(name: &str) -> Parameter {
    let text = ObjectBuilder::new().schema_type(Type::String);
    let one_of = |values: Vec<&str>| ObjectBuilder::new().schema_type(Type::String).enum_values(Some(values));
    let flag = ObjectBuilder::new().schema_type(Type::Boolean);
    let whole = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(1));
    let (schema, meaning) = match name {
        "device" | "a" | "b" => (text, "A model's slug"),
        "driver" | "driver_a" | "driver_b" => (text, "A driver's version"),
        "name" => (text, "In place of a slug: the device's name as its driver gives it"),
        "vendor" => (text, "The maker, such as NVIDIA"),
        "architecture" => (text, "Such as SM9.0 or gfx1030"),
        "compute_units" => (whole, "As OpenCL counts them"),
        "q" => (text, "Words from the name, in any order and with or without spaces"),
        "stack" => (
            one_of(Stack::ALL.iter().map(|stack| stack.as_str()).collect()),
            "The software that drives the device; the leaderboard also takes best, for one row for each model",
        ),
        "sort" => (one_of(Order::ALL.iter().map(|order| order.as_str()).collect()), "The order of the rows"),
        "reverse" => (flag, "The opposite order"),
        "all" => (flag, "Also the models without a final"),
        "best" => (flag, "Only each file's fastest result for a problem and a library"),
        "type" => (one_of(DeviceKind::ALL.iter().map(|kind| kind.as_str()).collect()), "The kind of device"),
        "problem" => (
            text.pattern(Some(format!(
                "^({})-[0-9x]+-[ntc]{{2}}(-[0-9]+)?$",
                Precision::ALL.map(Precision::as_str).join("|")
            ))),
            "Precision, size, transposes and any batch in one, such as s-1024x1024x1024-nn",
        ),
        "precision" => (one_of(Precision::ALL.map(Precision::as_str).into()), "Also single, fp32 and the like"),
        "size" => (text.pattern(Some("^[0-9]+K?(x[0-9]+K?x[0-9]+K?)?$")), "1024, 4K, or m, n and k as 4096x64x4096"),
        "m" | "n" | "k" => (whole, "In place of size: all three of m, n and k"),
        "trans" => (text.pattern(Some("^[ntc]{2}$")), "Transposes of A and B"),
        "family" => (
            text.pattern(Some(format!("^({}|own-[0-9a-f]{{16}})$", Family::names().join("|")))),
            "Only this kernel family",
        ),
        "evidence" => (one_of(Evidence::ALL.iter().map(|evidence| evidence.as_str()).collect()), "The least evidence"),
        "purpose" => (one_of(Purpose::ALL.iter().map(|purpose| purpose.as_str()).collect()), "Why it was tried"),
        "status" => (one_of(statuses().collect()), "The outcome"),
        "kind" => (one_of(FindingKind::ALL.iter().map(|kind| kind.as_str()).collect()), "What was observed"),
        "contributor" | "confirmed_by" => (text, "A volunteer's id"),
        "campaign" => (text, "A campaign's name"),
        "batch" => (whole, "Products in one call"),
        "cursor" => (text, "The next_cursor of the answer before"),
        "limit" => (whole.maximum(Some(MOST_ROWS)), "Rows in one answer"),
        field if ProblemFields::NAMES.contains(&field) => (text, "A field of the problem"),
        other => unreachable!("the parameter {other} has no description"),
    };
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Query)
        .required(Required::False)
        .description(Some(meaning))
        .schema(Some(schema))
        .build()
}

pub(super) fn document() -> OpenApi {
    let mut document = Handlers::openapi();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let [hints, best]: [Vec<_>; 2] = [advice::hints_parameters().collect(), advice::best_parameters().collect()];
    for (path, names) in [("/api/v1/hints", hints), ("/api/v1/best", best), ("/api/v1/table", table::PARAMETERS.into())]
    {
        let operation =
            document.paths.paths.get_mut(path).and_then(|item| item.get.as_mut()).expect("it is listed above");
        operation.parameters = Some(names.into_iter().map(|name| parameter(name).into()).collect());
    }
    document
}

/// Adds a dataset's two routes.
pub(super) fn describe<T: Dataset>(document: &mut OpenApi) {
    let mut schemas = vec![(T::Row::name().into_owned(), <T::Row as utoipa::PartialSchema>::schema())];
    T::Row::schemas(&mut schemas);
    document.components.get_or_insert_default().schemas.extend(schemas);

    let page = ObjectBuilder::new()
        .property(T::KEY, ArrayBuilder::new().items(Ref::from_schema_name(T::Row::name())))
        .property("next_cursor", ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Null])))
        .required(T::KEY)
        .required("next_cursor");
    let forms = [
        ("", "application/json", page, &PAGING[..]),
        (".csv", "text/csv", ObjectBuilder::new().schema_type(Type::String), &[]),
    ];
    for (ending, kind, schema, paging) in forms {
        let mut operation = OperationBuilder::new()
            .operation_id(Some(format!("{}{}", T::NAME, ending.replace('.', "_"))))
            .summary(Some(T::ABOUT))
            .parameters(Some(T::parameters().into_iter().chain(paging.iter().copied()).map(parameter)))
            .response("200", ResponseBuilder::new().description(T::ABOUT).content(kind, Content::new(Some(schema))));
        for (status, response) in ErrorResponses::responses() {
            operation = operation.response(status, response);
        }
        document.paths.add_path_operation(format!("/api/v1/{}{ending}", T::NAME), vec![HttpMethod::Get], operation);
    }
}
