apiVersion: v2
name: web
description: The shop's front end, sized by the cluster that it runs in.
version: 1.2.0
appVersion: "3.4.0"
