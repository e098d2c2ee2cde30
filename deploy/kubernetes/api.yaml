apiVersion: apps/v1
kind: Deployment
metadata:
  name: scanlab-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: scanlab-api }
  template:
    metadata:
      labels: { app: scanlab-api }
    spec:
      automountServiceAccountToken: false
      # Otherwise a Service called scanlab would add variables that start with SCANLAB_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: api
          image: scanlab
          args: [serve, --workers=0]
          envFrom:
            - configMapRef: { name: scanlab }
            # SCANLAB_DATABASE_URL, SCANLAB_SECRET_KEY, SCANLAB_ADMIN_TOKEN and SCANLAB_METRICS_TOKEN.
            - secretRef: { name: scanlab-secrets }
          ports:
            - { name: http, containerPort: 8080 }
          # It listens only once the migrations are done.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
          # Time for the Service to stop sending requests here.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 8Gi }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: scanlab
spec:
  selector: { app: scanlab-api }
  ports:
    - { name: http, port: 80, targetPort: http }
