#!/bin/sh
# Stands in for the entry point of KubeSlice's OpenVPN images: FILE SECONDS COMMAND...
until [ -s "$1" ]; do sleep 0.2; done
shift 2
exec "$@"
