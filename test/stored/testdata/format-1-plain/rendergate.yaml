secrets:
  policy: plain
