apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: demo
spec:
  interval: 10m
  releaseName: demo
  targetNamespace: storage
  chart:
    spec:
      chart: demo
      sourceRef:
        kind: HelmRepository
        name: charts
  postRenderers:
    - kustomize:
        patches:
          - patch: |
