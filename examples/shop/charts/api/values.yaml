image: registry.example.com/shop/api
replicas: 1
settings:
  LOG_LEVEL: info
  PAYMENTS: sandbox
