# One worker is always there, so that a small job starts at once. KEDA starts more when jobs wait. Those are Jobs that
# end when idle, because shrinking a Deployment would stop workers in the middle of an analysis.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: scanlab-worker
    spec:
      replicas: 1
      selector:
        matchLabels: { app: scanlab-worker }
      template:
        metadata:
          labels: { app: scanlab-worker }
        spec: &pod
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          volumes:
            - { name: tmp, emptyDir: {} }
          containers:
            - &worker
              name: worker
              image: scanlab
              args: [worker]
              envFrom:
                - configMapRef: { name: scanlab }
              env:
                - name: SCANLAB_DATABASE_URL
                  valueFrom:
                    secretKeyRef: { name: scanlab-secrets, key: SCANLAB_DATABASE_URL }
                - { name: SCANLAB_THREADS, value: "4" }
                # The rest of the limit is for parsing and caches.
                - { name: SCANLAB_MEMORY, value: 8GiB }
              resources:
                requests: { cpu: "4", memory: 10Gi }
                limits: { memory: 10Gi }
              volumeMounts:
                - { name: tmp, mountPath: /tmp }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledJob
    metadata:
      name: scanlab-extra-worker
    spec:
      pollingInterval: 15
      # Each takes a few of Postgres's connections.
      maxReplicaCount: 20
      # The query leaves out running jobs, so the workers that have them must not be subtracted.
      scalingStrategy: { strategy: accurate }
      rollout: { strategy: gradual }
      successfulJobsHistoryLimit: 3
      triggers:
        - type: postgresql
          authenticationRef: { name: scanlab-database }
          metadata:
            # Imports and deposits are the API's work.
            query: SELECT count(*) FROM jobs WHERE state = 'queued' AND analysis NOT IN ('import', 'deposit')
            targetQueryValue: "1"
      jobTargetRef:
        # The queue does the retrying.
        backoffLimit: 0
        template:
          spec:
            <<: *pod
            restartPolicy: Never
            containers:
              - <<: *worker
                args: [worker, --exit-when-idle]

  - apiVersion: keda.sh/v1alpha1
    kind: TriggerAuthentication
    metadata:
      name: scanlab-database
    spec:
      secretTargetRef:
        - { parameter: connection, name: scanlab-secrets, key: SCANLAB_DATABASE_URL }
