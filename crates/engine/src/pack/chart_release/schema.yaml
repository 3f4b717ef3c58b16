type: object
required: [spec]
properties:
  spec:
    type: object
    required: [chart]
    properties:
      chart:
        description: A name under `charts` in the project file.
        type: string
      values:
        description: What a file of values would hold. They are merged over the chart's defaults. Null removes a default.
        type: object
      hooks:
        description: What becomes of the chart's hooks. A chart that has hooks needs it.
        type: string
        enum: [keep, drop]
      crds:
        description: What becomes of the chart's CRDs. By default keep.
        type: string
        enum: [keep, drop]
