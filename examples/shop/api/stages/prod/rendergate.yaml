# Optional. Here it tells `rendergate drift` that operators may scale the API by hand.
ignore:
- target: {kind: Deployment, name: api}
  paths: [/spec/replicas]
