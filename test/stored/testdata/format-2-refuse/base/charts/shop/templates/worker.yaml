apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        restart: {{ randAlphaNum 10 | quote }}
        checksum/open: {{ include (print $.Template.BasePath "/open.yaml") . | sha256sum }}
    spec:
      containers:
      - name: worker
        image: registry.example.com/worker:1.0.0
        env:
        - name: QUEUE_PASSWORD
          value: {{ randAlphaNum 20 | quote }}
