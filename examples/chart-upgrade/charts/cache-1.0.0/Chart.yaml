apiVersion: v2
name: cache
description: A cache in memory.
version: 1.0.0
appVersion: "7.2"
