length: 16
users: []
metrics: false
token: ""
