//! Takes apart what Helm says when a chart fails, to point at the values that it is about. What is
//! not understood is passed on whole.

use opless_engine::chart::ChartRefusal;

use super::ChartOutline;

/// The most bytes of Helm's words that are shown.
const SHOWN: usize = 4000;

pub fn read(error: &str, outline: &ChartOutline) -> Vec<ChartRefusal> {
    let error = error.split("\nUse --debug flag").next().unwrap_or(error).trim();
    let by_schema = error.strip_prefix("values don't meet the specifications of the schema");
    match by_schema.map(|report| of_schemas(report, outline)) {
        Some(refusals) if !refusals.is_empty() => refusals,
        _ => vec![ChartRefusal { message: of_template(error), value: None }],
    }
}

fn of_template(error: &str) -> String {
    let error = &error[..error.floor_char_boundary(SHOWN)];
    let failed = error.strip_prefix("execution error at (").and_then(|it| it.split_once("): "));
    match failed {
        Some((place, why)) => format!("the chart fails at {place}: {}", why.trim()),
        None => format!("Helm cannot render the chart: {error}"),
    }
}

/// `report` has a line `CHART:` for each chart, and below it lines such as `- at '/a/b': WHY`.
fn of_schemas(report: &str, outline: &ChartOutline) -> Vec<ChartRefusal> {
    let mut refusals = Vec::new();
    let mut chart = outline.version.name.as_str();
    for line in report.lines().skip(1).map(str::trim) {
        let fault = line.strip_prefix("- at '").and_then(|rest| rest.split_once("': "));
        let Some((pointer, why)) = fault else {
            chart = line.strip_suffix(':').unwrap_or(chart);
            continue;
        };
        let is_top = chart == outline.version.name;
        let mut path = if is_top { Vec::new() } else { outline.path_to(chart).unwrap_or_default() };
        path.extend(
            pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")),
        );
        path.extend(only_unknown_key(why).map(str::to_owned));
        // The lines below such a one say why.
        if why != "validation failed" && !why.contains("' failed") {
            let message = format!("does not fit {chart}/values.schema.json: {why}");
            refusals.push(ChartRefusal { message, value: Some(path) });
        }
    }
    refusals
}

fn only_unknown_key(why: &str) -> Option<&str> {
    let keys = why.strip_prefix("additional properties '")?.strip_suffix("' not allowed")?;
    (!keys.contains("', '")).then_some(keys)
}
