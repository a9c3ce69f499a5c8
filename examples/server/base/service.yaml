apiVersion: v1
kind: Service
metadata:
  name: rendergate
spec:
  # With several replicas, this sends a resend to the one that has its job.
  sessionAffinity: ClientIP
  ports:
  - {name: https, port: 443, targetPort: https}
