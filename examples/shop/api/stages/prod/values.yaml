replicas: 3
settings:
  PAYMENTS: live
