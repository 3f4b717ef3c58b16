# These settings reach only this folder.
apiVersion: opless.dev/v1
kind: Project
namespace: blog
images:
  registry.example.com/blog: "7.2.0"
