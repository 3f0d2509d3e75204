apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
helmCharts:
  - name: demo
    releaseName: demo
    namespace: storage
    includeCRDs: true
    skipTests: true
patches:
  - path: podinit.yaml
