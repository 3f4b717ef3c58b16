type: object
required: [spec]
properties:
  spec:
    type: object
    required: [title]
    properties:
      title: {type: string, description: What the first page is called.}
