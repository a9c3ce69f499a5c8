apiVersion: v1
kind: ConfigMap
metadata:
  name: sizing
  namespace: platform
data:
  webReplicas: "1"
