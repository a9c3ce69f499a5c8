users: []
token: ""
tier: ""
size: ""
colour: ""
