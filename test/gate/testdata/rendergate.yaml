charts:
- release: web
  path: web/base
  version: 1.0.0
  valuesFiles: [more.yaml]
  valuesFrom:
  - kind: ConfigMap
    name: tuning
    namespace: platform
    valuesKey: text
    targetPath: greeting
    literal: true
    optional: true
    hashed: true
  values: {unused: 3}
  upgrade: true
secrets:
  policy: sops
  recipients: [age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p]
  allow:
  - {kind: Secret, name: public-ca, namespace: shop}
ignore:
- target:
    group: apps
    version: v1
    kind: Deployment
    name: web.*
    namespace: shop
    labelSelector: tier=front
    annotationSelector: owner=web
  paths: [/spec/replicas]
stages:
  include: [web/base]
  exclude: ["web/stages/**"]
