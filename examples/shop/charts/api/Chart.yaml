apiVersion: v2
name: api
description: The shop's back end.
version: 0.7.1
appVersion: "2.0.5"
