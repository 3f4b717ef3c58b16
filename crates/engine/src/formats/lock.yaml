description: The versions of published packs and charts that a project uses. `opless pack get` writes it.
type: object
required: [apiVersion, kind, packs]
properties:
  apiVersion: {type: string, enum: [opless.dev/v1]}
  kind: {type: string, enum: [Lock]}
  packs:
    type: array
    items:
      type: object
      required: [name, digest]
      properties:
        name: {type: string}
        version: {type: string}
        oci: {type: string}
        git: {type: string}
        path: {type: string}
        ranges:
          description: The ranges that stand for this version.
          type: array
          items: {type: string}
        ref: {type: string}
        commit: {type: string}
        digest: {type: string}
  helm:
    description: The version of Helm that renders the charts.
    type: string
  charts:
    type: array
    items:
      type: object
      required: [name, version, digest]
      properties:
        name: {type: string}
        version: {type: string}
        repository: {type: string}
        oci: {type: string}
        git: {type: string}
        path: {type: string}
        ranges:
          description: The ranges that stand for this version.
          type: array
          items: {type: string}
        ref: {type: string}
        commit: {type: string}
        digest: {type: string}
