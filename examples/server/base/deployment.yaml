apiVersion: apps/v1
kind: Deployment
metadata:
  name: rendergate
spec:
  replicas: 1
  template:
    spec:
      serviceAccountName: rendergate
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: rendergate
        image: rendergate
        args: [serve, --server-config, /etc/rendergate/config/server.yaml, --listen, ":8443"]
        ports:
        - {name: https, containerPort: 8443}
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: https, scheme: HTTPS}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 500m, memory: 512Mi}
          limits: {memory: 2560Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/rendergate/config, readOnly: true}
        - {name: secrets, mountPath: /etc/rendergate/secrets, readOnly: true}
        - {name: tls, mountPath: /etc/rendergate/tls, readOnly: true}
        - {name: work, mountPath: /tmp}
      volumes:
      - name: config
        configMap: {name: rendergate}
      - name: secrets
        secret: {secretName: rendergate}
      - name: tls
        secret: {secretName: rendergate-tls}
      - name: work
        emptyDir: {sizeLimit: 10Gi}
