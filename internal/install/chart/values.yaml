# Garboard's image, for the operator, etcd members and gateways. `make image` builds it.
image: localhost/garboard:dev
# Names of Secrets in the operator's namespace. A plane's own are in its spec.
imagePullSecrets: []
# The controllers to run. Each brings only its own CRDs and permissions. Add cluster-api for Cluster API.
components: [controlplane, guard, drain, reap]
# URLs of the S3 services, besides Amazon's, to which hosted planes may back up. "*" allows all.
backupEndpoints: []
# Lets every hosted plane back up to S3 with the operator's own cloud identity.
backupIdentity: false
# For the operator's ServiceAccount, such as eks.amazonaws.com/role-arn.
serviceAccountAnnotations: {}
# One replica acts, and the others stand by.
replicas: 2
nodeSelector: {}
tolerations: []
resources:
  requests: {cpu: 50m, memory: 128Mi}
# Makes the operator's root filesystem read-only, with an emptyDir volume at /tmp. Without it, /tmp is the only
# writable folder too. With it, a drain of the operator's node needs --delete-emptydir-data.
tmpVolume: false
# Alert rules and a PodMonitor, for the Prometheus operator.
alerts: false
# A ConfigMap with a Grafana dashboard, labelled for the sidecar of Grafana's chart.
dashboard: false
