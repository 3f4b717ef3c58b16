description: How to render a test case, and what must be true of the result.
type: object
required: [apiVersion, kind]
definitions:
  texts:
    type: array
    items: {type: string}
properties:
  apiVersion: {type: string, enum: [opless.dev/v1]}
  kind: {type: string, enum: [Case]}
  description: {type: string}
  args: {$ref: "#/definitions/texts", description: "Flags of render. Paths are relative to the case."}
  hazards: {type: boolean, description: "Run the packs' hazards in place of their templates. Each is a warning."}
  expect:
    type: object
    properties:
      errors: {$ref: "#/definitions/texts", description: "The render must fail, with each text in some error."}
      waits: {$ref: "#/definitions/texts", description: "Each text is in some wait. An empty list means no waits."}
      warnings: {$ref: "#/definitions/texts", description: "Each text is in some warning. An empty list means none."}
      lacks: {$ref: "#/definitions/texts", description: "Texts that are in no manifest and no message."}
      count: {type: integer, description: "The number of manifests, over all clusters."}
      sameAs: {type: string, description: "The folder of a case that gives the same manifests."}
      manifests:
        type: array
        items:
          type: object
          required: [target]
          properties:
            target:
              type: object
              properties:
                group: {type: string}
                kind: {type: string}
                name: {type: string}
                namespace: {type: string}
                cluster: {type: string}
                labels:
                  type: object
                  additionalProperties: {type: string}
            count: {type: integer, description: "How many manifests match. By default at least one."}
            fields: {type: object, description: "By path, the value that each match has."}
            contains: {type: object, description: "By path, part of the list, map or string that each match has."}
            absent: {$ref: "#/definitions/texts", description: "Paths that no match has."}
            sameAs: {type: string, description: "The folder of a case in which the matches are the same."}
