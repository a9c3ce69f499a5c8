resources: [../../base]
# A comment makes the promotion write its lock.
