# One worker to a GPU. Its image must be built on the cuda target.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base]
patches:
  - path: deployment.yaml
