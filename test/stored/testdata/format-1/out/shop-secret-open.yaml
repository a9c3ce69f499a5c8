apiVersion: v1
kind: Secret
metadata:
  name: open
  namespace: shop
stringData:
  salt: HzPwjqxiDklq
