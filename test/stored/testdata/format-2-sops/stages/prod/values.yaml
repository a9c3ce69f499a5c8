length: 16
users: [ann, bob]
metrics: false
