apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: shop
spec:
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      annotations:
        checksum/open: 1b0003b0c45ae43f3f904c5bcdbb3c869f6dad175ef02c8672260ca5f4128bcc
        restart: r1D3AiVGyh
      labels:
        app: worker
    spec:
      containers:
      - env:
        - name: QUEUE_PASSWORD
          value: 1s71EXPdD34kLxVzK70Q
        image: registry.example.com/worker:1.0.0
        name: worker
