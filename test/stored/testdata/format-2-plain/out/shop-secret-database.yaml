apiVersion: v1
data:
  password: MERGZU9XV3hiVEkzbGR4blNoUEtWakpl
kind: Secret
metadata:
  name: database
  namespace: shop
