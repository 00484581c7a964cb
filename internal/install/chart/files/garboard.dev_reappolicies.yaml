---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    garboard.dev/installed: operator
  name: reappolicies.garboard.dev
spec:
  group: garboard.dev
  names:
    categories:
    - garboard
    kind: ReapPolicy
    listKind: ReapPolicyList
    plural: reappolicies
    singular: reappolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.leftovers
      name: Leftovers
      type: integer
    - jsonPath: .status.removed
      name: Removed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Clean")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReapPolicy looks for what finished work has left behind, and
          removes it if its mode says so.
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
            description: ReapPolicySpec says what to reap, and after how long.
            properties:
              excludeNamespaces:
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                type: array
                x-kubernetes-list-type: set
              interval:
                default: 1m
                description: Interval is the pause between runs. A large cluster gets
                  a longer one.
                pattern: ^([0-9]{1,5}(s|m|h)){1,3}$
                type: string
              maxRemovals:
                default: 1000
                description: MaxRemovals caps each run. 0 is no cap.
                format: int32
                minimum: 0
                type: integer
              minAge:
                default: 5m
                description: MinAge is how long something must have been left over.
                pattern: ^(0|([0-9]{1,5}(ms|s|m|h)){1,3})$
                type: string
              mode:
                default: Report
                description: ReapMode says whether a policy removes anything.
                enum:
                - Report
                - Apply
                type: string
              namespaces:
                description: Namespaces are all, if none is given.
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              only:
                description: Only picks a family. The default is both.
                enum:
                - Jobs
                - Addresses
                type: string
              selector:
                description: Selector picks Jobs and pods by label, as in team=a,tier!=db.
                  It picks no address of a pod that has gone.
                type: string
            type: object
          status:
            description: ReapPolicyStatus is the result of the last run.
            properties:
              conditions:
                description: Conditions are Clean and Degraded.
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
              examples:
                description: Examples are the first few leftovers, and what is only
                  reported.
                items:
                  type: string
                type: array
              leftovers:
                description: Leftovers is how many are still there.
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              pools:
                description: Pools are the fullest.
                items:
                  description: PoolUse is that of one whereabouts IPPool.
                  properties:
                    capacity:
                      description: Capacity is at most 2^53.
                      format: int64
                      type: integer
                    capacityKnown:
                      description: |-
                        CapacityKnown is false where no NetworkAttachmentDefinition shows the range's start, end and
                        exclusions, so that it may be less.
                      type: boolean
                    leaked:
                      format: int64
                      type: integer
                    name:
                      type: string
                    namespace:
                      type: string
                    range:
                      type: string
                    used:
                      format: int64
                      type: integer
                  type: object
                type: array
              removed:
                description: Removed is how many this policy has removed in all.
                format: int64
                type: integer
              skipped:
                description: Skipped says what could not be looked at.
                items:
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
