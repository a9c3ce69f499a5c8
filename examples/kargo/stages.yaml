apiVersion: kargo.akuity.io/v1alpha1
kind: Stage
metadata:
  name: dev
  namespace: shop
spec:
  requestedFreight:
  - origin: {kind: Warehouse, name: web}
    sources:
      direct: true
  promotionTemplate:
    spec:
      steps:
      - task:
          name: promote
        vars:
        - {name: app, value: web}
---
apiVersion: kargo.akuity.io/v1alpha1
kind: Stage
metadata:
  name: staging
  namespace: shop
spec:
  requestedFreight:
  - origin: {kind: Warehouse, name: web}
    sources:
      stages: [dev]
  promotionTemplate:
    spec:
      steps:
      - task:
          name: promote
        vars:
        - {name: app, value: web}
---
apiVersion: kargo.akuity.io/v1alpha1
kind: Stage
metadata:
  name: prod
  namespace: shop
spec:
  requestedFreight:
  - origin: {kind: Warehouse, name: web}
    sources:
      stages: [staging]
  promotionTemplate:
    spec:
      steps:
      - task:
          name: promote
        vars:
        - {name: app, value: web}
