description: Observed facts about one cluster.
type: object
required: [apiVersion, kind]
properties:
  apiVersion: {type: string, enum: [opless.dev/v1]}
  kind: {type: string, enum: [Snapshot]}
  cluster: {type: string}
  clusterId:
    description: The UID of the namespace kube-system.
    type: string
  covers:
    description: The questions that items answers in full. A bare kind covers all of it.
    type: array
    items:
      type: object
      required: [apiVersion, kind]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
        labels:
          type: object
          additionalProperties: {type: string}
        fields: {type: object}
  fields:
    description: By APIVERSION/KIND, the fields that were kept. Other fields of a listed kind are not observed.
    type: object
    additionalProperties:
      type: array
      items: {type: string}
  keptKeys:
    description: The maps of which only some keys were kept. Their other keys are not observed.
    type: array
    items:
      type: object
      required: [object, map, keys]
      properties:
        object: {type: string, pattern: '^[^/]*/[^/]+/[^/]*/.+$'}
        map:
          type: array
          items: {type: string}
        keys:
          type: array
          items: {type: string}
        names:
          description: The names of all its keys, if a template lists or counts them.
          type: array
          items: {type: string}
  items:
    type: array
    items: {type: object}
  lastKnown:
    description: For each run that waits, the facts that it last rendered from and that the cluster no longer has.
    type: array
    items:
      type: object
      required: [cluster, resource, template, items]
      properties:
        cluster: {type: string}
        resource: {type: string}
        template: {type: string}
        item: {type: string}
        manifests:
          type: array
          items:
            type: object
            required: [cluster, object]
            properties:
              cluster: {type: string}
              object: {type: string}
        items:
          type: array
          items: {type: object}
