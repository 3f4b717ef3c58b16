apiVersion: opless.dev/v1
kind: Project
namespace: maps
values:
  app: {logLevel: warn}
