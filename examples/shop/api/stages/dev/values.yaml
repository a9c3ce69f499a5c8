settings:
  LOG_LEVEL: debug
