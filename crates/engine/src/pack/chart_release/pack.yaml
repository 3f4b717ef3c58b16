apiVersion: opless.dev/v1
kind: Pack
name: helm
description: Gives the objects of Helm charts.
kinds:
  - group: opless.dev
    kind: ChartRelease
    versions: [v1]
    description: One use of a chart. Its name and namespace are those of the release.
    schema: schema.yaml
    # Helm runs in place of this template. The ledger knows a chart's objects by its name.
    templates: [chart]
