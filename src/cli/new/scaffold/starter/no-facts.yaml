# No facts yet. `opless observe` writes here what the templates look up.
apiVersion: opless.dev/v1
kind: Snapshot
