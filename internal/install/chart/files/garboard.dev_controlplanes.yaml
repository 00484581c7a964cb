---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    garboard.dev/installed: operator
  name: controlplanes.garboard.dev
spec:
  group: garboard.dev
  names:
    categories:
    - garboard
    kind: ControlPlane
    listKind: ControlPlaneList
    plural: controlplanes
    singular: controlplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.availabilityPolicy
      name: Policy
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.voters
      name: Voters
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: State
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Progressing")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ControlPlane is one Kubernetes control plane: etcd, API servers, controller-managers and schedulers.
          A field that is fixed can still be corrected while the status has the reason InvalidSpec.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: ControlPlaneSpec is the control plane that is wanted.
            properties:
              addons:
                description: Addons are the workloads that Garboard keeps on a cluster's
                  nodes.
                properties:
                  coreDNS:
                    description: Addon is one such workload.
                    properties:
                      disabled:
                        description: Disabled removes it, or leaves it out.
                        type: boolean
                    type: object
                  kubeProxy:
                    description: KubeProxy configures kube-proxy.
                    properties:
                      disabled:
                        description: Disabled removes it, or leaves it out.
                        type: boolean
                      extraArgs:
                        description: ExtraArgs are flags in the form --name=value.
                        items:
                          pattern: ^--[a-z]
                          type: string
                        type: array
                    type: object
                type: object
              apiServer:
                description: APIServer configures kube-apiserver.
                properties:
                  auditPolicy:
                    description: AuditPolicy is an audit.k8s.io Policy. Setting it
                      turns the audit log on.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  authentication:
                    description: Authentication is an AuthenticationConfiguration,
                      for OIDC. Garboard owns its anonymous section.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  extraArgs:
                    description: ExtraArgs are flags in the form --name=value. Those
                      that Garboard owns are refused.
                    items:
                      pattern: ^--[a-z]
                      type: string
                    type: array
                  files:
                    description: Files are put in the program's working folder, so
                      that a flag can give just a file's name.
                    items:
                      description: File is a text file for a Kubernetes program to
                        read.
                      properties:
                        content:
                          type: string
                        name:
                          type: string
                      required:
                      - content
                      - name
                      type: object
                    type: array
                type: object
              availabilityPolicy:
                description: AvailabilityPolicy can be changed while the plane serves.
                  Left out, it stays as it is, at first SingleReplica.
                enum:
                - SingleReplica
                - HighlyAvailable
                type: string
              backup:
                description: 'Backup says where Garboard puts the backups that it
                  takes by itself: on a schedule, and before a change of version.'
                properties:
                  keep:
                    description: |-
                      Keep is how many scheduled backups are kept, and how many from before changes of version.
                      Left out, none is deleted.
                    format: int32
                    minimum: 1
                    type: integer
                  s3:
                    description: S3 says how to reach S3-compatible storage.
                    properties:
                      credentialsFile:
                        description: |-
                          CredentialsFile is a local plane's, in the form of ~/.aws/credentials.
                          The default is the supervisor's environment, then that file.
                        type: string
                      credentialsSecret:
                        description: |-
                          CredentialsSecret is a hosted plane's: a Secret beside it with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                          The Secret needs the label garboard.dev/backup-credentials=true.
                        type: string
                      endpoint:
                        description: Endpoint is the URL of the service. The default
                          is Amazon's.
                        type: string
                      region:
                        type: string
                    type: object
                  schedule:
                    description: Schedule is a cron expression in UTC, or such as
                      @daily or "@every 6h". It needs keep.
                    type: string
                  to:
                    description: |-
                      To is s3://BUCKET/PREFIX, or for a local plane an absolute folder. The default is a folder beside
                      the state folder, and for a hosted plane a volume claim. Both outlive the plane.
                    type: string
                type: object
              controllerManager:
                description: Component configures one Kubernetes program.
                properties:
                  extraArgs:
                    description: ExtraArgs are flags in the form --name=value. Those
                      that Garboard owns are refused.
                    items:
                      pattern: ^--[a-z]
                      type: string
                    type: array
                  files:
                    description: Files are put in the program's working folder, so
                      that a flag can give just a file's name.
                    items:
                      description: File is a text file for a Kubernetes program to
                        read.
                      properties:
                        content:
                          type: string
                        name:
                          type: string
                      required:
                      - content
                      - name
                      type: object
                    type: array
                type: object
              deletionPolicy:
                description: DeletionPolicy says what becomes of a hosted plane's
                  volumes and keys when it is deleted. The default is Retain.
                enum:
                - Retain
                - Delete
                type: string
              emulatedVersion:
                description: |-
                  EmulatedVersion, such as 1.33, has the programs behave as that minor version, so that they can
                  be rolled back to it.
                pattern: ^v?1\.[0-9]+$
                type: string
              endpoint:
                description: Endpoint says how clients reach the plane.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations go on that Service, for a load balancer
                      to read.
                    type: object
                  exposure:
                    description: Exposure is the type of a hosted plane's Service.
                      The default is ClusterIP.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                  extraNames:
                    description: ExtraNames are further names and addresses for the
                      serving certificate.
                    items:
                      type: string
                    type: array
                  host:
                    description: Host is the name or address in kubeconfigs. Once
                      set, it is fixed.
                    maxLength: 253
                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*|)$
                    type: string
                  listen:
                    description: Listen is the IP address and port that a local plane's
                      gateway binds. It is fixed at creation.
                    type: string
                  nodePort:
                    description: NodePort is that Service's port on the nodes. The
                      default is any free one.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: nodePort needs the exposure NodePort or LoadBalancer
                  rule: '!has(self.nodePort) || has(self.exposure) && self.exposure
                    != ''ClusterIP'''
              etcd:
                description: Etcd configures the members.
                properties:
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Quota is the size of database at which etcd refuses
                      writes. The default is 2Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              imageRegistry:
                description: ImageRegistry replaces registry.k8s.io in the names of
                  the Kubernetes images.
                type: string
              networking:
                description: Networking is fixed at creation.
                properties:
                  dnsDomain:
                    description: DNSDomain is the suffix of Service names.
                    maxLength: 253
                    type: string
                  podCIDR:
                    description: PodCIDR is the range from which each node gets its
                      own, in the same form.
                    maxLength: 253
                    type: string
                  serviceCIDR:
                    description: ServiceCIDR is the range of ClusterIP addresses,
                      or one range of each family with a comma between.
                    maxLength: 253
                    type: string
                type: object
              paused:
                description: Paused makes Garboard ignore changes to the spec. It
                  still restarts instances that stop.
                type: boolean
              pods:
                description: Pods applies to all the pods of a hosted plane. A change
                  rolls them.
                properties:
                  imagePullSecrets:
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    type: string
                  resources:
                    additionalProperties:
                      description: ResourceRequirements describes the compute resource
                        requirements.
                      properties:
                        claims:
                          description: |-
                            Claims lists the names of resources, defined in spec.resourceClaims,
                            that are used by this container.

                            This field depends on the
                            DynamicResourceAllocation feature gate.

                            This field is immutable. It can only be set for containers.
                          items:
                            description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                            properties:
                              name:
                                description: |-
                                  Name must match the name of one entry in pod.spec.resourceClaims of
                                  the Pod where this field is used. It makes that resource available
                                  inside a container.
                                type: string
                              request:
                                description: |-
                                  Request is the name chosen for a request in the referenced claim.
                                  If empty, everything from the claim is made available, otherwise
                                  only the result of this request.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Limits describes the maximum amount of compute resources allowed.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Requests describes the minimum amount of compute resources required.
                            If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                            otherwise to an implementation-defined value. Requests cannot exceed Limits.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                      type: object
                    description: Resources replaces the default requests of etcd,
                      apiserver, controller-manager or scheduler.
                    maxProperties: 4
                    type: object
                    x-kubernetes-validations:
                    - message: the parts are etcd, apiserver, controller-manager and
                        scheduler
                      rule: self.all(part, part in ['etcd', 'apiserver', 'controller-manager',
                        'scheduler'])
                  tolerations:
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              requests:
                description: Requests are one-shot actions. A new token asks for the
                  action, and status echoes it when that is done.
                properties:
                  recover:
                    description: Recover rebuilds etcd from the survivor that is furthest
                      ahead. While there is a quorum it does nothing.
                    type: string
                  restart:
                    description: Restart replaces every etcd member's and Kubernetes
                      program's process.
                    type: string
                  restore:
                    description: Restore is set by garboard restore, and does nothing
                      without the request that the command leaves.
                    type: string
                  rotateCertificates:
                    description: RotateCertificates gives every process, and the admin's
                      kubeconfig, new certificates.
                    type: string
                type: object
              scheduler:
                description: Component configures one Kubernetes program.
                properties:
                  extraArgs:
                    description: ExtraArgs are flags in the form --name=value. Those
                      that Garboard owns are refused.
                    items:
                      pattern: ^--[a-z]
                      type: string
                    type: array
                  files:
                    description: Files are put in the program's working folder, so
                      that a flag can give just a file's name.
                    items:
                      description: File is a text file for a Kubernetes program to
                        read.
                      properties:
                        content:
                          type: string
                        name:
                          type: string
                      required:
                      - content
                      - name
                      type: object
                    type: array
                type: object
              storage:
                description: Storage describes the volume claim of each new etcd member
                  of a hosted plane.
                properties:
                  className:
                    description: ClassName is the StorageClass, if not the cluster's
                      default.
                    type: string
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Size is 8Gi by default.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              version:
                description: Version of Kubernetes, such as 1.34.3.
                pattern: ^v?1\.[0-9]+\.[0-9]+$
                type: string
            type: object
          status:
            description: ControlPlaneStatus is the control plane as it was last observed.
            properties:
              apiServers:
                items:
                  description: InstanceStatus describes one running copy of a part.
                  properties:
                    address:
                      description: Address is where the instance listens.
                      type: string
                    message:
                      description: Message says why the instance is not ready.
                      type: string
                    name:
                      type: string
                    node:
                      description: Node is where a hosted instance's pod runs.
                      type: string
                    pid:
                      description: PID is the process of a local instance.
                      type: integer
                    ready:
                      type: boolean
                    version:
                      type: string
                  type: object
                type: array
              availabilityPolicy:
                description: AvailabilityPolicy is the one that is being worked towards.
                enum:
                - SingleReplica
                - HighlyAvailable
                type: string
              certificatesExpire:
                description: |-
                  CertificatesExpire is when the first certificate of a running instance does.
                  Each is renewed with a third of its life left.
                format: date-time
                type: string
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controllerManagers:
                items:
                  description: InstanceStatus describes one running copy of a part.
                  properties:
                    address:
                      description: Address is where the instance listens.
                      type: string
                    message:
                      description: Message says why the instance is not ready.
                      type: string
                    name:
                      type: string
                    node:
                      description: Node is where a hosted instance's pod runs.
                      type: string
                    pid:
                      description: PID is the process of a local instance.
                      type: integer
                    ready:
                      type: boolean
                    version:
                      type: string
                  type: object
                type: array
              emulatedVersion:
                description: EmulatedVersion is the minor version as which that runs,
                  if it is not its own.
                type: string
              endpoint:
                description: Endpoint is the URL of the Kubernetes API.
                type: string
              gateways:
                items:
                  description: InstanceStatus describes one running copy of a part.
                  properties:
                    address:
                      description: Address is where the instance listens.
                      type: string
                    message:
                      description: Message says why the instance is not ready.
                      type: string
                    name:
                      type: string
                    node:
                      description: Node is where a hosted instance's pod runs.
                      type: string
                    pid:
                      description: PID is the process of a local instance.
                      type: integer
                    ready:
                      type: boolean
                    version:
                      type: string
                  type: object
                type: array
              highestVersion:
                description: |-
                  HighestVersion is the highest minor version as which an API server has ever been ready.
                  The plane cannot go below it.
                type: string
              inventory:
                description: Inventory lists the kinds of object that the operator
                  has made for a hosted plane.
                items:
                  description: |-
                    GroupKind specifies a Group and a Kind, but does not force a version.  This is useful for identifying
                    concepts during lookup stages without having partially valid types
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              lastBackup:
                description: LastBackup is the last good one of those that Garboard
                  takes by itself.
                properties:
                  location:
                    description: Location is what garboard restore takes after --from.
                    type: string
                  time:
                    format: date-time
                    type: string
                type: object
              lastRecovery:
                description: LastRecovery says from which member etcd was last rebuilt,
                  and what may be missing.
                type: string
              members:
                items:
                  description: MemberStatus describes one etcd member.
                  properties:
                    address:
                      description: Address is where the instance listens.
                      type: string
                    message:
                      description: Message says why the instance is not ready.
                      type: string
                    name:
                      type: string
                    node:
                      description: Node is where a hosted instance's pod runs.
                      type: string
                    pid:
                      description: PID is the process of a local instance.
                      type: integer
                    ready:
                      type: boolean
                    revision:
                      description: Revision is how far a survivor is. It is given
                        only while quorum is lost.
                      format: int64
                      type: integer
                    role:
                      description: MemberRole is an etcd member's part in raft.
                      type: string
                    version:
                      type: string
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              operator:
                description: Operator says how to tell whether the status of a hosted
                  plane is still being kept up to date.
                properties:
                  leaseNamespace:
                    description: |-
                      LeaseNamespace holds the Lease garboard-operator, which the operator renews while it acts.
                      It is empty if the operator runs without leader election.
                    type: string
                type: object
              requests:
                description: Requests echoes the tokens of the actions that are done.
                properties:
                  recover:
                    description: Recover rebuilds etcd from the survivor that is furthest
                      ahead. While there is a quorum it does nothing.
                    type: string
                  restart:
                    description: Restart replaces every etcd member's and Kubernetes
                      program's process.
                    type: string
                  restore:
                    description: Restore is set by garboard restore, and does nothing
                      without the request that the command leaves.
                    type: string
                  rotateCertificates:
                    description: RotateCertificates gives every process, and the admin's
                      kubeconfig, new certificates.
                    type: string
                type: object
              schedulers:
                items:
                  description: InstanceStatus describes one running copy of a part.
                  properties:
                    address:
                      description: Address is where the instance listens.
                      type: string
                    message:
                      description: Message says why the instance is not ready.
                      type: string
                    name:
                      type: string
                    node:
                      description: Node is where a hosted instance's pod runs.
                      type: string
                    pid:
                      description: PID is the process of a local instance.
                      type: integer
                    ready:
                      type: boolean
                    version:
                      type: string
                  type: object
                type: array
              supervisor:
                description: Supervisor is the process that looks after a local plane.
                properties:
                  address:
                    description: Address is where the instance listens.
                    type: string
                  message:
                    description: Message says why the instance is not ready.
                    type: string
                  name:
                    type: string
                  node:
                    description: Node is where a hosted instance's pod runs.
                    type: string
                  pid:
                    description: PID is the process of a local instance.
                    type: integer
                  ready:
                    type: boolean
                  version:
                    type: string
                type: object
              version:
                description: Version is the Kubernetes version that has been rolled
                  out.
                type: string
              voters:
                description: Voters is how many of etcd's voters are ready, such as
                  2/3.
                type: string
              warnings:
                description: Warnings name what should be changed, although the plane
                  works.
                items:
                  type: string
                type: array
            type: object
        type: object
        x-kubernetes-validations:
        - message: a name has up to 36 lower-case letters, digits and inner hyphens,
            and begins with a letter
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,34}[a-z0-9])?$')
        - fieldPath: .spec.endpoint.host
          message: it is fixed once set
          rule: '!oldSelf.?spec.endpoint.host.hasValue() || self.?spec.endpoint.host.orValue(oldSelf.spec.endpoint.host)
            == oldSelf.spec.endpoint.host || !oldSelf.?status.conditions.hasValue()
            || oldSelf.status.conditions.exists(c, c.reason == ''InvalidSpec'')'
        - fieldPath: .spec.networking.serviceCIDR
          message: it is fixed at creation
          rule: '!oldSelf.?spec.networking.serviceCIDR.hasValue() || self.?spec.networking.serviceCIDR.orValue(oldSelf.spec.networking.serviceCIDR)
            == oldSelf.spec.networking.serviceCIDR || !oldSelf.?status.conditions.hasValue()
            || oldSelf.status.conditions.exists(c, c.reason == ''InvalidSpec'')'
        - fieldPath: .spec.networking.podCIDR
          message: it is fixed at creation
          rule: '!oldSelf.?spec.networking.podCIDR.hasValue() || self.?spec.networking.podCIDR.orValue(oldSelf.spec.networking.podCIDR)
            == oldSelf.spec.networking.podCIDR || !oldSelf.?status.conditions.hasValue()
            || oldSelf.status.conditions.exists(c, c.reason == ''InvalidSpec'')'
        - fieldPath: .spec.networking.dnsDomain
          message: it is fixed at creation
          rule: '!oldSelf.?spec.networking.dnsDomain.hasValue() || self.?spec.networking.dnsDomain.orValue(oldSelf.spec.networking.dnsDomain)
            == oldSelf.spec.networking.dnsDomain || !oldSelf.?status.conditions.hasValue()
            || oldSelf.status.conditions.exists(c, c.reason == ''InvalidSpec'')'
    served: true
    storage: true
    subresources:
      status: {}
