users: [{name: reader}, {name: writer}]
