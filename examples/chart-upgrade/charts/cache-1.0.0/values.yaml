replicaCount: 1
megabytes: 64
