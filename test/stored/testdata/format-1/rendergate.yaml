secrets:
  policy: sops
  recipients: [age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l]
  allow: [{kind: Secret, name: open, namespace: shop}]
ignore:
- target: {group: apps, version: v1, kind: Deployment, name: web, namespace: shop, labelSelector: a=b, annotationSelector: c=d}
  paths: [/spec/replicas]
stages:
  include: [stages/prod]
  exclude: ["hack/**"]
