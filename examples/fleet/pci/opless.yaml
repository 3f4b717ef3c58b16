# The clusters that handle card data. They also get the resources in this folder.
apiVersion: opless.dev/v1
kind: Project
values:
  app: {restrictEgress: true}
