apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      annotations:
        checksum/config: 6c44577a7c9db647893ac4ab9492c04bfaca121a2d68f5f7e5477d20c11c74ed
      labels:
        app: web
    spec:
      containers:
      - image: registry.example.com/web:1.0.0
        name: web
