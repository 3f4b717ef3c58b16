image:
  description: A container image, with its tag.
  type: string
  minLength: 1
replicas:
  description: How many pods run.
  type: integer
  minimum: 0
  default: 1
