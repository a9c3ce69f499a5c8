resources: [../../base]
