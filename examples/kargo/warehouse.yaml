# Freight is a version of the chart and a commit of the source.
apiVersion: kargo.akuity.io/v1alpha1
kind: Warehouse
metadata:
  name: web
  namespace: shop
spec:
  subscriptions:
  - chart:
      repoURL: https://charts.example.com
      name: web
      semverConstraint: ^1.0.0
  - git:
      repoURL: https://git.example.com/shop/deploy.git
      branch: main
      includePaths: [web]
