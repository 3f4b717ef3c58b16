use super::Site;
use crate::support::charts;
use crate::support::cluster::Cluster;
use crate::support::integrations::append;

const MORE: &str = "\
{apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}-key'}, stringData: {key: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-old'}, data: {a: b}}
";
const TEAM: &str = "
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: team}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team}, subjects: [{kind: ServiceAccount, name: default}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: team}}
";

pub fn take_over(cluster: &Cluster) {
    let site = Site::new(cluster, "news");
    site.sh("helm create site && rm -r site/templates/tests");
    site.dir.write("site/templates/more.yaml", MORE);
    site.dir.write(
        "values.yaml",
        "{volumes: [{name: key, secret: {secretName: blog-key}}], podAnnotations: {old: 'yes'}}",
    );
    site.sh("helm install blog ./site -n news -f values.yaml");
    let before = site.objects();

    site.sh("helm get manifest blog -n news | opless new --from-manifests - --namespace news && \
         rm -r site values.yaml opless-ledger");
    site.dir.write("templates/app/configmap.yaml.j2", "");
    site.dir.write(
        "templates/app/deployment.yaml.j2",
        site.dir.read("templates/app/deployment.yaml.j2").replace("old:", "new:"),
    );
    let report = site.hazards(&[
        "`helm uninstall` would delete the objects of the Helm release news/blog",
        "ConfigMap news/blog-old: no manifest replaces it",
        "spec.template.metadata.annotations.old: \"yes\" → nothing",
    ]);
    assert!(!report.contains("blog-key"), "a Secret that pods use is not left behind:\n{report}");

    site.accept_the_rest();
    site.hazards(&["Service news/blog-site: these fields of `helm` would survive the sync"]);
    site.run_script();
    assert!(!site.dir.read("take-over.sh").contains("hunter2"));
    site.hazards(&[]);
    site.sync(&[], "helm");
    assert!(site.sh("helm uninstall blog -n news 2>&1 || true").stdout.contains("not found"));
    let report = site.hazards(&[]);
    assert!(report.contains("taken over unchanged  Deployment news/blog-site\n"), "{report}");
    site.still_has(&before);

    // A team needs rights only in its namespace, and a kind that it may not list is a hazard.
    site.create("test", TEAM, &[]);
    let as_team = "cp \"$KUBECONFIG\" .config && export KUBECONFIG=.config && \
        kubectl config set-credentials team --token=\"$(kubectl -n news create token default)\" && \
        kubectl config set-context --current --user=team && opless adopt; echo \"exit $?\"";
    assert!(site.sh(as_team).stdout.ends_with("exit 0\n"));
    site.kubectl(
        &[
            "patch",
            "role",
            "team",
            "--type=json",
            "-p",
            r#"[{"op": "replace", "path": "/rules/0/apiGroups", "value": [""]}]"#,
        ],
        "",
    );
    let report = site.sh(as_team).stdout;
    assert!(
        report.contains("may not list the kind Deployment in the namespace news")
            && report.ends_with("exit 1\n"),
        "{report}"
    );
}

/// The steps of `docs/charts.md`, for a release that made a password.
pub fn keep_the_chart(cluster: &Cluster) {
    let site = Site::new(cluster, "wiki");
    site.sh("helm create site");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: a{{ randAlpha 9 }}}}";
    site.dir.write("site/templates/key.yaml", secret);
    site.dir.write(
        "values.yaml",
        "{replicaCount: 2, volumes: [{name: key, secret: {secretName: key}}]}",
    );
    site.sh("helm install docs ./site -n wiki -f values.yaml");
    let before = site.objects();

    let values = site.sh("helm get values docs -n wiki -o json").stdout;
    let settings = "resources: [release.yaml]\ncharts: {web: {path: site}}\n";
    site.dir.write("opless.yaml", charts::project_file(settings));
    let release = charts::release(&format!("values: {values}"));
    site.dir.write("release.yaml", release.replace("shop", "docs").replace("retail", "wiki"));
    site.opless(&["adopt"]).exits(2).says("Secret wiki/key differs between two runs");
    append(
        &site.dir,
        "opless.yaml",
        "patches: [{target: {kind: Secret, name: key}, delete: true}]\n",
    );
    site.hazards(&["`helm uninstall` would delete the objects of the Helm release wiki/docs"]);

    site.accept_the_rest();
    site.run_script();
    site.hazards(&[]);
    site.sync(&[], "helm");
    assert!(site.sh("helm uninstall docs -n wiki 2>&1 || true").stdout.contains("not found"));
    site.still_has(&before);
    let after = site.objects();
    assert_eq!(after["Deployment/docs-site"]["spec"], before["Deployment/docs-site"]["spec"]);
    assert_eq!(after["Secret/key"]["data"], before["Secret/key"]["data"]);
}
