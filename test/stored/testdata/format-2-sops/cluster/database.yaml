apiVersion: v1
kind: Secret
metadata: {name: database, namespace: shop, uid: 0b7a1c52-6f0e-4c1d-9a55-3d2f8e41b7c9, resourceVersion: "412"}
data: {password: aVVRQnU5S0Y5NXNmWTVhZEE5WkpSS2tm}
