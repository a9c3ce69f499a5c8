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
        checksum/config: d312e4772834b400b55d0732a2425e1283ed57b2032dcc30bad59c2cf124bd99
      labels:
        app: web
    spec:
      containers:
      - image: registry.example.com/web:1.0.0
        name: web
