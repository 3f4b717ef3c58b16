apiVersion: opless.dev/v1
kind: Pack
name: common
version: 1.0.0
description: A library of what every pack here shares.
