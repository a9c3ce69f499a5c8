apiVersion: v1
kind: Secret
metadata: {name: open, namespace: shop}
data:
  salt: {{ randAlphaNum 32 | trunc 12 | b64enc }}
