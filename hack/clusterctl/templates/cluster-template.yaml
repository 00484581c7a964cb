# A Cluster with Garboard's control plane, and workers from any infrastructure provider.
# Also create that provider's cluster, named as the Cluster, and its machine template, with the suffix -workers.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: GarboardControlPlane
    name: "${CLUSTER_NAME}"
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: ${INFRASTRUCTURE}Cluster
    name: "${CLUSTER_NAME}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: GarboardControlPlane
metadata:
  name: "${CLUSTER_NAME}"
spec:
  version: ${KUBERNETES_VERSION}
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  imageRegistry: ${GARBOARD_IMAGE_REGISTRY:=registry.k8s.io}
  endpoint:
    exposure: ${GARBOARD_EXPOSURE:=LoadBalancer}
  tunnel:
    enabled: ${GARBOARD_TUNNEL:=false}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  template:
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: ${KUBERNETES_VERSION}
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: ${CLUSTER_NAME}-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: ${INFRASTRUCTURE}MachineTemplate
        name: ${CLUSTER_NAME}-workers
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      format: cloud-config
