# A Cluster of the class in clusterclass-garboard.yaml.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods: {cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]}
    services: {cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]}
  topology:
    classRef:
      name: garboard
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: workers
          name: workers
          replicas: ${WORKER_MACHINE_COUNT}
