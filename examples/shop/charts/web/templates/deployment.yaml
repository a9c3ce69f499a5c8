{{- $sizing := lookup "v1" "ConfigMap" "platform" "sizing" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ dig "data" "webReplicas" .Values.replicas $sizing | int }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
    spec:
      containers:
      - name: web
        image: {{ .Values.image }}:{{ .Chart.AppVersion }}
        env:
        - name: PUBLIC_URL
          value: {{ printf "https://%s" .Values.host | quote }}
        ports:
        - name: http
          containerPort: 8080
