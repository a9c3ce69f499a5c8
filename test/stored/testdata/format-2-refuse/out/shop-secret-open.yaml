apiVersion: v1
data:
  salt: NnFwN3FpNkdQN052
kind: Secret
metadata:
  name: open
  namespace: shop
