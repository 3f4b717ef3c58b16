description: A pack of schemas and templates. Paths are relative to this file.
type: object
required: [apiVersion, kind, name]
properties:
  apiVersion: {type: string, enum: [opless.dev/v1]}
  kind: {type: string, enum: [Pack]}
  name:
    description: Lower-case letters, digits and dashes. Values are set under it, and manifests are labelled with it.
    type: string
  description: {type: string}
  version:
    description: Three numbers, such as 1.4.0. The pack is published under it.
    type: string
  requires:
    type: object
    properties:
      opless: {type: string, description: "The releases of opless that the pack works with, such as >=0.1."}
  uses:
    description: The packs that this one needs. One with neither oci nor git must be among the project's.
    type: array
    items:
      type: object
      required: [name]
      properties:
        name: {type: string}
        oci: {type: string, description: "A repository in a registry, with no tag."}
        git: {type: string, description: "The URL of a git repository."}
        path: {type: string, description: "The pack's folder in the git repository."}
        version: {type: string, description: "A version, or a range such as ^1.2. By default any."}
        ref: {type: string, description: "A branch, tag or commit, in place of version."}
  valuesSchema:
    description: A file with an OpenAPI v3 schema of the values. By default their defaults say which exist.
    type: string
  crossCluster:
    description: Whether, in a project with clusters, templates may render into other clusters and look into them.
    type: boolean
  kinds:
    description: The kinds of resource that the pack expands. A pack with none is a library.
    type: array
    items:
      type: object
      required: [group, kind, versions, schema]
      properties:
        group: {type: string, minLength: 1}
        kind: {type: string, minLength: 1}
        versions:
          type: array
          minItems: 1
          items: {type: string}
        scope: {type: string, enum: [Namespaced, Cluster]}
        description: {type: string}
        schema:
          description: A file with an OpenAPI v3 schema of the whole object, or with a CRD.
          type: string
        templates:
          description: Each is a file name, or {file, each} for one run per item of an expression.
          type: array
          items:
            required: [file]
            properties:
              file: {type: string}
              each: {type: string}
              shared:
                description: Whether several resources may give the same manifest, if they agree.
                type: boolean
              inner:
                description: Whether the objects of the pack's own kinds that it gives are expanded in turn.
                type: boolean
        ignored:
          description: The fields that a resource may set though no template reads them, as dotted paths. * is all.
          type: array
          items: {type: string}
        when:
          description: The pack takes only the objects that meet all of these. Taken or not, they go to the cluster.
          type: array
          minItems: 1
          items:
            type: object
            required: [field]
            properties:
              field: {type: string, description: "A path, such as spec.className."}
              is: {type: string, description: The value that it must have.}
              isSet: {type: boolean, description: Whether it must have a value.}
              names: {type: string, description: "An earlier kind with when, of which it must name a taken object."}
        annotations:
          description: Added to each object that when takes.
          type: object
          additionalProperties: {type: string}
        follows:
          description: The release of the operator whose fields the schema has. An unknown field's error shows it.
          type: string
        convert:
          description: For each older version, its schema and the template that gives the resource that the templates read.
          type: object
          additionalProperties:
            type: object
            required: [schema, template]
            properties:
              schema: {type: string}
              template: {type: string}
        hazards:
          description: Like templates, but only opless adopt runs them, on live facts. Each warning is a hazard.
          type: array
          items:
            required: [file]
            properties:
              file: {type: string}
              each: {type: string}
  observes:
    description: What templates may look up in a snapshot. Names and labels can always be read.
    type: array
    items:
      type: object
      required: [apiVersion, kind]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        scope: {type: string, enum: [Namespaced, Cluster]}
        external:
          description: No API server serves this kind, so observe keeps the items that the snapshot has.
          type: boolean
        fields:
          description: Dotted paths, which pass through lists.
          type: array
          items: {type: string}
        lastKnown:
          description: Those of the fields whose last value is better than none, such as an address.
          type: array
          items: {type: string}
  hazardsObserve:
    description: What hazards may look up in a cluster besides. None of it gets into a snapshot.
    type: array
    items:
      type: object
      required: [apiVersion, kind]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        scope: {type: string, enum: [Namespaced, Cluster]}
        fields:
          description: Dotted paths, which pass through lists.
          type: array
          items: {type: string}
  renders:
    description: The kinds that templates may give.
    type: array
    items:
      type: object
      required: [apiVersion, kind]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        scope: {type: string, enum: [Namespaced, Cluster]}
        schema:
          description: A schema or CRD to validate and merge this kind by, if it is not Kubernetes' own.
          type: string
        disposable:
          description: Whether a manifest of this kind that is no longer given leaves without opless prune.
          type: boolean
  values:
    description: Defaults that a project may replace. A comment above a value describes it.
    type: object
