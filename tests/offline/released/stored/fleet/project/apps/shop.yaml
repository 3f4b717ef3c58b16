{apiVersion: example.com/v1, kind: Web, metadata: {name: shop}}
