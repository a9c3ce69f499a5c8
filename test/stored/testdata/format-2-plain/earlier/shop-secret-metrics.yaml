apiVersion: v1
data:
  password: aXkyazk0NVhBUmk1a2lHQUFPVnE=
kind: Secret
metadata:
  name: metrics
  namespace: shop
