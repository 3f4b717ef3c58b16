//! A project with one small chart, called `web`, and one release of it.

use super::Scratch;

pub fn project_file(settings: &str) -> String {
    format!("apiVersion: opless.dev/v1\nkind: Project\n{settings}")
}

/// The ChartRelease retail/shop. `more` is one line of its `spec`, which is line 6.
pub fn release(more: &str) -> String {
    format!(
        "apiVersion: opless.dev/v1\nkind: ChartRelease\nmetadata: {{name: shop, namespace: retail}}\n\
         spec:\n  chart: web\n  {more}\n"
    )
}

/// Writes a chart whose only template is `templates/all.yaml`.
pub fn write_chart(scratch: &Scratch, folder: &str, (name, version): (&str, &str), template: &str) {
    let about = format!("apiVersion: v2\nname: {name}\nversion: {version}\n");
    scratch.write(format!("{folder}/Chart.yaml"), about);
    scratch.write(format!("{folder}/templates/all.yaml"), template);
}

/// A template of a ConfigMap with these entries.
pub fn config_map(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata: {{ {data} }}\n")
}

/// The chart lies in `web/`, and the release in `shop.yaml`.
pub fn chart_project(template: &str, more_spec: &str) -> Scratch {
    let project = Scratch::new();
    write_chart(&project, "web", ("web", "1.0.0"), template);
    project.write("opless.yaml", project_file("charts: {web: {path: web}}\n"));
    project.write("shop.yaml", release(more_spec));
    project
}
