secrets:
  policy: refuse
  allow: [{kind: Secret, name: open, namespace: shop}]
