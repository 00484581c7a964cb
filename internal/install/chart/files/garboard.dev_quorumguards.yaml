---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    garboard.dev/installed: operator
  name: quorumguards.garboard.dev
spec:
  group: garboard.dev
  names:
    categories:
    - garboard
    kind: QuorumGuard
    listKind: QuorumGuardList
    plural: quorumguards
    singular: quorumguard
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.minAvailable
      name: Needed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Degraded")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: QuorumGuard makes drains respect a quorum of static pods, which
          they would otherwise skip.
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
            description: QuorumGuardSpec says which static pods form the quorum. Left
              empty in kube-system, it fits kubeadm's etcd.
            properties:
              imagePullSecrets:
                description: ImagePullSecrets are Secrets in this namespace for pulling
                  Garboard's image.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              memberURL:
                default: http://127.0.0.1:2381
                description: |-
                  MemberURL is where a member answers on its node's loopback. With no path it is asked as etcd;
                  with one, any 2xx answer means ready.
                maxLength: 256
                type: string
                x-kubernetes-validations:
                - message: give a plain HTTP address on loopback, such as http://127.0.0.1:2381
                  rule: self.matches('^http://(127[.]0[.]0[.]1|localhost|.::1.):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2})(/[-A-Za-z0-9/._?=&]*)?$')
              members:
                description: |-
                  Members is the size of the quorum. By default Garboard counts the members, and lowers that count only
                  when all that are left report a smaller membership.
                format: int32
                maximum: 99
                minimum: 1
                type: integer
              port:
                default: 2391
                description: |-
                  Port is where each guard answers its kubelet, on the node's address.
                  QuorumGuards that share nodes need different ones.
                format: int32
                maximum: 65535
                minimum: 1024
                type: integer
              selector:
                description: Selector picks the members among the mirror pods of this
                  namespace. The default is component=etcd.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            description: QuorumGuardStatus is the quorum as it was last observed.
            properties:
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
              guards:
                items:
                  description: GuardStatus describes the guard of one node.
                  properties:
                    member:
                      description: Member is the mirror pod, unless that is missing.
                      type: string
                    message:
                      description: Message says what is wrong.
                      type: string
                    node:
                      type: string
                    ready:
                      type: boolean
                  type: object
                type: array
              inventory:
                description: Inventory lists the kinds of object that the operator
                  has made for it.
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
              members:
                description: Members is the size of the quorum.
                format: int32
                type: integer
              minAvailable:
                description: MinAvailable is the budget's. It is 0 for one member,
                  which has no budget.
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              ready:
                description: Ready is how many members have a ready guard, such as
                  2/3.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: a name has up to 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
