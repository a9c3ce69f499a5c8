charts:
- release: shop
  path: base
  version: 1.0.0
  valuesFiles: [users.yaml]
  valuesFrom:
  - {kind: ConfigMap, name: tuning, namespace: shop, valuesKey: size, targetPath: size, literal: true}
  - {kind: Secret, name: extra, hashed: true, optional: true}
  values: {tier: gold}
  upgrade: false
