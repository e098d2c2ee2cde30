apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - api.yaml
  - workers.yaml
images:
  # Build the Dockerfile, and name where you pushed it.
  - name: scanlab
    newName: registry.example.org/scanlab
    newTag: 0.2.0
# Kustomize would not carry a hashed name into the ScaledJob.
generatorOptions: { disableNameSuffixHash: true }
configMapGenerator:
  - name: scanlab
    literals:
      - SCANLAB_PUBLIC_URL=https://scanlab.example.org
      - SCANLAB_LOG_FORMAT=json
      # No more than the workers' SCANLAB_MEMORY, or a job could be accepted that none can take.
      - SCANLAB_MAX_JOB_MEMORY=8GiB
