# A class of Clusters with Garboard's control plane, and workers from any infrastructure provider.
# Also create that provider's cluster template, named garboard, and its machine template, named garboard-workers.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: garboard
spec:
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
      kind: GarboardControlPlaneTemplate
      name: garboard
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/${INFRASTRUCTURE_VERSION:=v1beta2}
      kind: ${INFRASTRUCTURE}ClusterTemplate
      name: garboard
  workers:
    machineDeployments:
      - class: workers
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: garboard-workers
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/${INFRASTRUCTURE_VERSION:=v1beta2}
            kind: ${INFRASTRUCTURE}MachineTemplate
            name: garboard-workers
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: GarboardControlPlaneTemplate
metadata:
  name: garboard
spec:
  template:
    spec:
      imageRegistry: ${GARBOARD_IMAGE_REGISTRY:=registry.k8s.io}
      endpoint:
        exposure: ${GARBOARD_EXPOSURE:=LoadBalancer}
      tunnel:
        enabled: ${GARBOARD_TUNNEL:=false}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: garboard-workers
spec:
  template:
    spec:
      format: cloud-config
