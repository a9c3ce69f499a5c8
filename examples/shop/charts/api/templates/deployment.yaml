apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
      annotations:
        checksum/settings: {{ toYaml .Values.settings | sha256sum | quote }}
    spec:
      containers:
      - name: api
        image: {{ .Values.image }}:{{ .Chart.AppVersion }}
        envFrom:
        - configMapRef:
            name: {{ .Release.Name }}
        ports:
        - name: http
          containerPort: 8080
