apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: default, uid: 68ab2957-f62a-4b92-b5c8-72cb6a153583, resourceVersion: '2948351', creationTimestamp: '2025-12-19T11:02:46Z', labels: {kubernetes.io/metadata.name: default}}
  spec: {finalizers: [kubernetes]}
  status: {phase: Active}
- apiVersion: v1
  kind: Namespace
  metadata: {name: kube-system, uid: 3d6da889-a37a-43d4-8061-9ccea183f5ba, resourceVersion: '2948349', creationTimestamp: '2025-12-19T11:02:46Z', labels: {kubernetes.io/metadata.name: kube-system}}
  spec: {finalizers: [kubernetes]}
  status: {phase: Active}
- apiVersion: v1
  kind: Namespace
  metadata: {name: fleet, uid: 4da2cf70-062d-4564-bbe6-d0eca4ec41a9, resourceVersion: '2948344', creationTimestamp: '2025-12-19T11:02:46Z', labels: {kubernetes.io/metadata.name: fleet}}
  spec: {finalizers: [kubernetes]}
  status: {phase: Active}
- apiVersion: v1
  kind: Namespace
  metadata: {name: weather, uid: 805c1af3-7c0d-46e2-9483-5e00a1759b8e, resourceVersion: '2948352', creationTimestamp: '2025-12-19T11:02:46Z', labels: {kubernetes.io/metadata.name: weather}}
  spec: {finalizers: [kubernetes]}
  status: {phase: Active}
- apiVersion: v1
  kind: Node
  metadata: {name: orchard-cp-h8w2c, uid: dda74ec9-d4c7-4c3a-b6c6-2c95baf2ccf0, resourceVersion: '2948347', creationTimestamp: '2025-12-19T11:02:46Z', labels: {kubernetes.io/hostname: orchard-cp-h8w2c, kubernetes.io/os: linux, kubernetes.io/arch: amd64, node-role.kubernetes.io/control-plane: ''}}
  spec: {podCIDR: 10.244.0.0/24, podCIDRs: [10.244.0.0/24], taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}
  status: {addresses: [{type: InternalIP, address: 192.0.2.11}, {type: Hostname, address: orchard-cp-h8w2c}], capacity: {cpu: '8', memory: 32863404Ki, pods: '110'}, allocatable: {cpu: '8', memory: 32863404Ki, pods: '110'}, conditions: [{type: MemoryPressure, status: 'False', lastTransitionTime: '2025-12-19T11:02:46Z', reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: '2026-05-08T13:04:37Z'}, {type: DiskPressure, status: 'False', lastTransitionTime: '2025-12-19T11:02:46Z', reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: '2026-05-08T13:04:37Z'}, {type: PIDPressure, status: 'False', lastTransitionTime: '2025-12-19T11:02:46Z', reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: '2026-05-08T13:04:37Z'}, {type: Ready, status: 'True', lastTransitionTime: '2025-12-19T11:03:06Z', reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: '2026-05-08T13:04:37Z'}], nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 22.04.5 LTS, kernelVersion: 5.15.0-134-generic, containerRuntimeVersion: 'containerd://1.7.27', kubeletVersion: v1.33.4, kubeProxyVersion: '', machineID: a4d9b8677c73f46e8fffe103e48b9276, systemUUID: 46f14b19-018e-4c55-a85a-a5fee22e83c4, bootID: d3955ca5-9e57-42af-9db2-2d28535c432c}}
- apiVersion: v1
  kind: Node
  metadata: {name: orchard-pool-q6zr4-cd2sz, uid: 045bf102-d1bf-4607-a373-6df9e77bde4e, resourceVersion: '6408058', creationTimestamp: '2026-03-09T13:06:29Z', labels: {kubernetes.io/hostname: orchard-pool-q6zr4-cd2sz, kubernetes.io/os: linux, kubernetes.io/arch: amd64}, annotations: {cluster.x-k8s.io/machine: orchard-pool-q6zr4-cd2sz, cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/cluster-namespace: fleet, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: orchard-pool-q6zr4}}
  spec: {podCIDR: 10.244.1.0/24, podCIDRs: [10.244.1.0/24], unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-05-08T11:17:38Z'}], providerID: 'vsphere://6f3c1a7e-088f-47d7-8ce1-bcd20a4f7b36'}
  status: {addresses: [{type: InternalIP, address: 192.0.2.12}, {type: Hostname, address: orchard-pool-q6zr4-cd2sz}], capacity: {cpu: '8', memory: 32863404Ki, pods: '110'}, allocatable: {cpu: '8', memory: 32863404Ki, pods: '110'}, conditions: [{type: MemoryPressure, status: 'False', lastTransitionTime: '2026-03-09T13:06:29Z', reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: '2026-05-08T13:04:20Z'}, {type: DiskPressure, status: 'False', lastTransitionTime: '2026-03-09T13:06:29Z', reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: '2026-05-08T13:04:20Z'}, {type: PIDPressure, status: 'False', lastTransitionTime: '2026-03-09T13:06:29Z', reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: '2026-05-08T13:04:20Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-03-09T13:06:49Z', reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: '2026-05-08T13:04:20Z'}], nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 22.04.5 LTS, kernelVersion: 5.15.0-134-generic, containerRuntimeVersion: 'containerd://1.7.27', kubeletVersion: v1.33.4, kubeProxyVersion: '', machineID: 7d4de3ce3eded6e3efd593aa29f7e63a, systemUUID: bc1799dd-8c97-4d34-9f2c-83b51c289806, bootID: 8efae1f6-99dc-46f6-a2c6-9553f9d5c8ff}}
- apiVersion: v1
  kind: Node
  metadata: {name: orchard-pool-m9dtx-hjm5s, uid: add3f9aa-6947-4524-86bc-83132bac8c14, resourceVersion: '8996397', creationTimestamp: '2026-05-08T11:04:29Z', labels: {kubernetes.io/hostname: orchard-pool-m9dtx-hjm5s, kubernetes.io/os: linux, kubernetes.io/arch: amd64}, annotations: {cluster.x-k8s.io/machine: orchard-pool-m9dtx-hjm5s, cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/cluster-namespace: fleet, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: orchard-pool-m9dtx}}
  spec: {podCIDR: 10.244.2.0/24, podCIDRs: [10.244.2.0/24], providerID: 'vsphere://006f5dd8-f786-488b-860b-1ab27610b8e1'}
  status: {addresses: [{type: InternalIP, address: 192.0.2.13}, {type: Hostname, address: orchard-pool-m9dtx-hjm5s}], capacity: {cpu: '8', memory: 32863404Ki, pods: '110'}, allocatable: {cpu: '8', memory: 32863404Ki, pods: '110'}, conditions: [{type: MemoryPressure, status: 'False', lastTransitionTime: '2026-05-08T11:04:29Z', reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: '2026-05-08T13:04:03Z'}, {type: DiskPressure, status: 'False', lastTransitionTime: '2026-05-08T11:04:29Z', reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: '2026-05-08T13:04:03Z'}, {type: PIDPressure, status: 'False', lastTransitionTime: '2026-05-08T11:04:29Z', reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: '2026-05-08T13:04:03Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:04:49Z', reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: '2026-05-08T13:04:03Z'}], nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 22.04.5 LTS, kernelVersion: 5.15.0-134-generic, containerRuntimeVersion: 'containerd://1.7.27', kubeletVersion: v1.33.4, kubeProxyVersion: '', machineID: c581197925240b405ce1407895f66990, systemUUID: 0a7496a1-96d9-4618-8d8b-6341a313fb79, bootID: c8ed5afd-7b4c-42d6-9ddb-cc6f5a561e88}}
- apiVersion: v1
  kind: Node
  metadata: {name: orchard-pool-m9dtx-ktp2n, uid: 551efaae-661d-4d8b-a543-08b09253b854, resourceVersion: '8996684', creationTimestamp: '2026-05-08T11:13:57Z', labels: {kubernetes.io/hostname: orchard-pool-m9dtx-ktp2n, kubernetes.io/os: linux, kubernetes.io/arch: amd64}, annotations: {cluster.x-k8s.io/machine: orchard-pool-m9dtx-ktp2n, cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/cluster-namespace: fleet, cluster.x-k8s.io/owner-kind: MachineSet, cluster.x-k8s.io/owner-name: orchard-pool-m9dtx}}
  spec: {podCIDR: 10.244.3.0/24, podCIDRs: [10.244.3.0/24], providerID: 'vsphere://95aeff49-d68f-4897-bc10-88c73f3f7bc8'}
  status: {addresses: [{type: InternalIP, address: 192.0.2.14}, {type: Hostname, address: orchard-pool-m9dtx-ktp2n}], capacity: {cpu: '8', memory: 32863404Ki, pods: '110'}, allocatable: {cpu: '8', memory: 32863404Ki, pods: '110'}, conditions: [{type: MemoryPressure, status: 'False', lastTransitionTime: '2026-05-08T11:13:57Z', reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: '2026-05-08T13:03:46Z'}, {type: DiskPressure, status: 'False', lastTransitionTime: '2026-05-08T11:13:57Z', reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: '2026-05-08T13:03:46Z'}, {type: PIDPressure, status: 'False', lastTransitionTime: '2026-05-08T11:13:57Z', reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: '2026-05-08T13:03:46Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:14:17Z', reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: '2026-05-08T13:03:46Z'}], nodeInfo: {architecture: amd64, operatingSystem: linux, osImage: Ubuntu 22.04.5 LTS, kernelVersion: 5.15.0-134-generic, containerRuntimeVersion: 'containerd://1.7.27', kubeletVersion: v1.33.4, kubeProxyVersion: '', machineID: 5ee2203bdb3110940174371977fc54d0, systemUUID: 1998e0af-c0a7-4a47-a021-fbc41841ee97, bootID: 017bcc25-0585-457d-a828-42b6adc49045}}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata: {name: orchard-pool-q6zr4, namespace: fleet, uid: 15bfe961-776b-45fb-bb0b-eef1907682d1, resourceVersion: '6408003', creationTimestamp: '2026-03-09T13:04:37Z', labels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool}}
  spec: {clusterName: orchard, replicas: 0, selector: {matchLabels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool, cluster.x-k8s.io/set-name: orchard-pool-q6zr4}}}
  status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata: {name: orchard-pool-m9dtx, namespace: fleet, uid: 816d9b8a-739d-43e4-aa3d-461916270d9e, resourceVersion: '8996346', creationTimestamp: '2026-05-08T11:02:37Z', labels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool}}
  spec: {clusterName: orchard, replicas: 2, selector: {matchLabels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool, cluster.x-k8s.io/set-name: orchard-pool-m9dtx}}}
  status: {replicas: 2, readyReplicas: 2, availableReplicas: 2}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata: {name: orchard-pool-q6zr4-cd2sz, namespace: fleet, uid: 5cbb1887-0e9c-4b03-b0f8-3388a27af371, resourceVersion: '6408006', creationTimestamp: '2026-03-09T13:04:39Z', labels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool, cluster.x-k8s.io/set-name: orchard-pool-q6zr4}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: orchard-pool-q6zr4, uid: 15bfe961-776b-45fb-bb0b-eef1907682d1, controller: true, blockOwnerDeletion: true}], deletionTimestamp: '2026-05-08T11:17:37Z', deletionGracePeriodSeconds: 0, finalizers: [machine.cluster.x-k8s.io]}
  spec: {clusterName: orchard, version: v1.33.4, providerID: 'vsphere://6f3c1a7e-088f-47d7-8ce1-bcd20a4f7b36', bootstrap: {dataSecretName: orchard-pool-q6zr4-cd2sz}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachine, name: orchard-pool-q6zr4-cd2sz}}
  status: {phase: Deleting, nodeRef: {name: orchard-pool-q6zr4-cd2sz}, conditions: [{type: NodeReady, status: 'True', lastTransitionTime: '2026-03-09T13:06:49Z', reason: NodeReady, message: ''}, {type: Ready, status: 'False', lastTransitionTime: '2026-05-08T11:17:37Z', reason: NotReady, message: '* Deleting: Machine deletion in progress since more than 15m, stage: DrainingNode'}, {type: Deleting, status: 'True', lastTransitionTime: '2026-05-08T11:17:37Z', reason: DrainingNode, message: "Drain not completed yet (started at 2026-05-08T11:17:38Z):\n* Pod weather/gauge-scraper-xrlgzsbhgv-42rff: deletionTimestamp set, but still not removed from the Node"}], deletion: {nodeDrainStartTime: '2026-05-08T11:17:38Z'}}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata: {name: orchard-pool-m9dtx-hjm5s, namespace: fleet, uid: 237dd2c7-8707-4cb0-87b0-fab59440380c, resourceVersion: '8996347', creationTimestamp: '2026-05-08T11:02:39Z', labels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool, cluster.x-k8s.io/set-name: orchard-pool-m9dtx}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: orchard-pool-m9dtx, uid: 816d9b8a-739d-43e4-aa3d-461916270d9e, controller: true, blockOwnerDeletion: true}], finalizers: [machine.cluster.x-k8s.io]}
  spec: {clusterName: orchard, version: v1.33.4, providerID: 'vsphere://006f5dd8-f786-488b-860b-1ab27610b8e1', bootstrap: {dataSecretName: orchard-pool-m9dtx-hjm5s}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachine, name: orchard-pool-m9dtx-hjm5s}}
  status: {phase: Running, nodeRef: {name: orchard-pool-m9dtx-hjm5s}, conditions: [{type: NodeReady, status: 'True', lastTransitionTime: '2026-05-08T11:04:49Z', reason: NodeReady, message: ''}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:04:49Z', reason: Ready, message: ''}, {type: Deleting, status: 'False', lastTransitionTime: '2026-05-08T11:02:39Z', reason: NotDeleting, message: ''}]}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata: {name: orchard-pool-m9dtx-ktp2n, namespace: fleet, uid: dd33d4a2-8749-4e78-96ce-1e29665fb9f3, resourceVersion: '8996628', creationTimestamp: '2026-05-08T11:12:07Z', labels: {cluster.x-k8s.io/cluster-name: orchard, cluster.x-k8s.io/deployment-name: orchard-pool, cluster.x-k8s.io/set-name: orchard-pool-m9dtx}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: orchard-pool-m9dtx, uid: 816d9b8a-739d-43e4-aa3d-461916270d9e, controller: true, blockOwnerDeletion: true}], finalizers: [machine.cluster.x-k8s.io]}
  spec: {clusterName: orchard, version: v1.33.4, providerID: 'vsphere://95aeff49-d68f-4897-bc10-88c73f3f7bc8', bootstrap: {dataSecretName: orchard-pool-m9dtx-ktp2n}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachine, name: orchard-pool-m9dtx-ktp2n}}
  status: {phase: Running, nodeRef: {name: orchard-pool-m9dtx-ktp2n}, conditions: [{type: NodeReady, status: 'True', lastTransitionTime: '2026-05-08T11:14:17Z', reason: NodeReady, message: ''}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:14:17Z', reason: Ready, message: ''}, {type: Deleting, status: 'False', lastTransitionTime: '2026-05-08T11:12:07Z', reason: NotDeleting, message: ''}]}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: kube-proxy, namespace: kube-system, uid: 1bd4447f-640a-4769-b4ac-8cd5b5d271a8, resourceVersion: '2948353', creationTimestamp: '2025-12-19T11:02:51Z', generation: 1, labels: {k8s-app: kube-proxy}}
  spec: {selector: {matchLabels: {k8s-app: kube-proxy}}, template: {metadata: {labels: {k8s-app: kube-proxy}}, spec: {containers: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}]}}}
  status: {observedGeneration: 1, desiredNumberScheduled: 4, currentNumberScheduled: 4, updatedNumberScheduled: 4, numberMisscheduled: 0, numberReady: 4, numberAvailable: 4}
- apiVersion: v1
  kind: Pod
  metadata: {name: kube-proxy-4xtnn, namespace: kube-system, uid: e889e86f-7bce-4b21-85b4-22a665dead67, resourceVersion: '2948351', creationTimestamp: '2025-12-19T11:02:52Z', generateName: kube-proxy-, labels: {k8s-app: kube-proxy, controller-revision-hash: 6d9c7b58f4, pod-template-generation: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, uid: 1bd4447f-640a-4769-b4ac-8cd5b5d271a8, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], nodeName: orchard-cp-h8w2c}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.11, podIP: 192.0.2.11, startTime: '2025-12-19T11:02:52Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2025-12-19T11:02:54Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2025-12-19T11:02:52Z'}, {type: Ready, status: 'True', lastTransitionTime: '2025-12-19T11:02:56Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2025-12-19T11:02:56Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2025-12-19T11:02:52Z'}], containerStatuses: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', imageID: 'registry.k8s.io/kube-proxy@sha256:bf8428d2949a02b69c803a66571ea37adbeb7586143ded4343fe21642eb552a2', containerID: 'containerd://e072a13a2174be02f995a3029bc87cf3022ed54f106d19a0295349ed7e0dab8a', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2025-12-19T11:02:54Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: kube-proxy-5nvcb, namespace: kube-system, uid: 736e8756-1ebd-4922-9c85-af670e7eebf7, resourceVersion: '6408065', creationTimestamp: '2026-03-09T13:06:35Z', generateName: kube-proxy-, labels: {k8s-app: kube-proxy, controller-revision-hash: 6d9c7b58f4, pod-template-generation: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, uid: 1bd4447f-640a-4769-b4ac-8cd5b5d271a8, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], nodeName: orchard-pool-q6zr4-cd2sz}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.12, podIP: 192.0.2.12, startTime: '2026-03-09T13:06:35Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-03-09T13:06:37Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-03-09T13:06:35Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-03-09T13:06:39Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-03-09T13:06:39Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-03-09T13:06:35Z'}], containerStatuses: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', imageID: 'registry.k8s.io/kube-proxy@sha256:bf8428d2949a02b69c803a66571ea37adbeb7586143ded4343fe21642eb552a2', containerID: 'containerd://778d3cd583f984f27dc3061d2f14486b823349478e552d62be85686a08a6edec', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-03-09T13:06:37Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: kube-proxy-fb874, namespace: kube-system, uid: 87063f15-7dff-4b49-bf70-88a44f709ab5, resourceVersion: '8996402', creationTimestamp: '2026-05-08T11:04:35Z', generateName: kube-proxy-, labels: {k8s-app: kube-proxy, controller-revision-hash: 6d9c7b58f4, pod-template-generation: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, uid: 1bd4447f-640a-4769-b4ac-8cd5b5d271a8, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], nodeName: orchard-pool-m9dtx-hjm5s}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.13, podIP: 192.0.2.13, startTime: '2026-05-08T11:04:35Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T11:04:37Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T11:04:35Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:04:39Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T11:04:39Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T11:04:35Z'}], containerStatuses: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', imageID: 'registry.k8s.io/kube-proxy@sha256:bf8428d2949a02b69c803a66571ea37adbeb7586143ded4343fe21642eb552a2', containerID: 'containerd://1a78df0ee71ed4825c772c28cc57f93b114dc9dfa780ff7e8827b3d5b0014d57', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T11:04:37Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: kube-proxy-zw67p, namespace: kube-system, uid: c3a9431d-a9be-4371-8035-a99321685254, resourceVersion: '8996683', creationTimestamp: '2026-05-08T11:14:03Z', generateName: kube-proxy-, labels: {k8s-app: kube-proxy, controller-revision-hash: 6d9c7b58f4, pod-template-generation: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, uid: 1bd4447f-640a-4769-b4ac-8cd5b5d271a8, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], nodeName: orchard-pool-m9dtx-ktp2n}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.14, podIP: 192.0.2.14, startTime: '2026-05-08T11:14:03Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T11:14:05Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T11:14:03Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:14:07Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T11:14:07Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T11:14:03Z'}], containerStatuses: [{name: kube-proxy, image: 'registry.k8s.io/kube-proxy:v1.33.4', imageID: 'registry.k8s.io/kube-proxy@sha256:bf8428d2949a02b69c803a66571ea37adbeb7586143ded4343fe21642eb552a2', containerID: 'containerd://13436482440f73172f5540f702be45bc4f0da6b0ea00d114e78fe3d646de6078', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T11:14:05Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: forecast-vlc9l2bs6c-gghrb, namespace: weather, uid: e46b56be-cd50-42f7-a42a-5d79c98e68f1, resourceVersion: '8996597', creationTimestamp: '2026-05-08T11:10:57Z', generateName: forecast-vlc9l2bs6c-, labels: {app: forecast, pod-template-hash: vlc9l2bs6c}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: forecast-vlc9l2bs6c, uid: 7796db18-bd2c-48b7-8253-c12e9296296e, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], nodeName: orchard-pool-m9dtx-hjm5s}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.13, podIP: 10.244.2.101, startTime: '2026-05-08T11:10:57Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T11:10:59Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T11:10:57Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:11:01Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T11:11:01Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T11:10:57Z'}], containerStatuses: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', imageID: 'registry.example.com/forecast@sha256:7efd9ff49efadb181388a6cf3343039783b9ca428e866eabd046950ff1aab6fd', containerID: 'containerd://191b0260139361e3f4bf2c915bebece9358df17f9357bbcf97b8309d26520612', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T11:10:59Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: forecast-vlc9l2bs6c-xbqkg, namespace: weather, uid: 6793ddda-50ab-45eb-8aee-e90b2b9f4021, resourceVersion: '8996794', creationTimestamp: '2026-05-08T11:17:39Z', generateName: forecast-vlc9l2bs6c-, labels: {app: forecast, pod-template-hash: vlc9l2bs6c}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: forecast-vlc9l2bs6c, uid: 7796db18-bd2c-48b7-8253-c12e9296296e, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], nodeName: orchard-pool-m9dtx-ktp2n}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.14, podIP: 10.244.3.102, startTime: '2026-05-08T11:17:39Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T11:17:41Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T11:17:39Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T11:17:43Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T11:17:43Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T11:17:39Z'}], containerStatuses: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', imageID: 'registry.example.com/forecast@sha256:7efd9ff49efadb181388a6cf3343039783b9ca428e866eabd046950ff1aab6fd', containerID: 'containerd://5761f097b6a1fb0c56171510106027724f6de808398f2119979b72e2bd81907c', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T11:17:41Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: gauge-scraper-xrlgzsbhgv-56bnx, namespace: weather, uid: b7376326-f94e-4bc4-86c1-75cd1e7aa5d9, resourceVersion: '9000000', creationTimestamp: '2026-05-08T13:04:30Z', generateName: gauge-scraper-xrlgzsbhgv-, labels: {app: gauge-scraper, pod-template-hash: xrlgzsbhgv}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: gauge-scraper-xrlgzsbhgv, uid: 8df63990-c3da-49b4-bba7-293f52cf741b, controller: true, blockOwnerDeletion: true}]}
  spec: {containers: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{operator: Exists}], nodeName: orchard-pool-q6zr4-cd2sz}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.12, podIP: 10.244.1.103, startTime: '2026-05-08T13:04:30Z', conditions: [{type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T13:04:32Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T13:04:30Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T13:04:34Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T13:04:34Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T13:04:30Z'}], containerStatuses: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', imageID: 'registry.example.com/gauge-scraper@sha256:013dcedef6ff4a62a4f74194294530245c72dbe2b71d3535d9be2b10b16634b7', containerID: 'containerd://81428ff9d2303d274516a67ad260daf5b46f0d6772125ac7996105f268b68fc8', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T13:04:32Z'}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: gauge-scraper-xrlgzsbhgv-42rff, namespace: weather, uid: c9198e98-c63b-48d7-95c3-17a743c06b52, resourceVersion: '8999986', creationTimestamp: '2026-05-08T13:04:10Z', generateName: gauge-scraper-xrlgzsbhgv-, labels: {app: gauge-scraper, pod-template-hash: xrlgzsbhgv}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: gauge-scraper-xrlgzsbhgv, uid: 8df63990-c3da-49b4-bba7-293f52cf741b, controller: true, blockOwnerDeletion: true}], deletionTimestamp: '2026-05-08T13:05:00Z', deletionGracePeriodSeconds: 30}
  spec: {containers: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{operator: Exists}], nodeName: orchard-pool-q6zr4-cd2sz}
  status: {phase: Running, qosClass: Burstable, hostIP: 192.0.2.12, podIP: 10.244.1.106, startTime: '2026-05-08T13:04:10Z', conditions: [{type: DisruptionTarget, status: 'True', lastTransitionTime: '2026-05-08T13:04:30Z', reason: EvictionByEvictionAPI, message: 'Eviction API: evicting'}, {type: PodReadyToStartContainers, status: 'True', lastTransitionTime: '2026-05-08T13:04:12Z'}, {type: Initialized, status: 'True', lastTransitionTime: '2026-05-08T13:04:10Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-05-08T13:04:14Z'}, {type: ContainersReady, status: 'True', lastTransitionTime: '2026-05-08T13:04:14Z'}, {type: PodScheduled, status: 'True', lastTransitionTime: '2026-05-08T13:04:10Z'}], containerStatuses: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', imageID: 'registry.example.com/gauge-scraper@sha256:013dcedef6ff4a62a4f74194294530245c72dbe2b71d3535d9be2b10b16634b7', containerID: 'containerd://66b2caf37cacc281945a0cf11fbd245a99ec2869f3dfa88010c836cafef1f4af', ready: true, started: true, restartCount: 0, lastState: {}, state: {running: {startedAt: '2026-05-08T13:04:12Z'}}}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: forecast, namespace: weather, uid: 71dcf6b1-01e9-4a76-8c0b-f83b7efa53dc, resourceVersion: '8609197', creationTimestamp: '2026-04-29T11:57:37Z', generation: 1, labels: {app: forecast}, annotations: {deployment.kubernetes.io/revision: '1'}}
  spec: {replicas: 2, progressDeadlineSeconds: 600, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}, selector: {matchLabels: {app: forecast}}, template: {metadata: {labels: {app: forecast}}, spec: {containers: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler}}}
  status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, availableReplicas: 2, updatedReplicas: 2, conditions: [{type: Progressing, status: 'True', lastTransitionTime: '2026-04-29T11:57:37Z', reason: NewReplicaSetAvailable, message: ReplicaSet "forecast-vlc9l2bs6c" has successfully progressed., lastUpdateTime: '2026-04-29T11:57:46Z'}, {type: Available, status: 'True', lastTransitionTime: '2026-04-29T11:57:46Z', reason: MinimumReplicasAvailable, message: Deployment has minimum availability., lastUpdateTime: '2026-04-29T11:57:46Z'}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: gauge-scraper, namespace: weather, uid: 7ecc559e-7403-4698-b94f-37da70fb3d1d, resourceVersion: '8609198', creationTimestamp: '2026-04-29T11:57:37Z', generation: 1, labels: {app: gauge-scraper}, annotations: {deployment.kubernetes.io/revision: '1'}}
  spec: {replicas: 1, progressDeadlineSeconds: 600, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}, selector: {matchLabels: {app: gauge-scraper}}, template: {metadata: {labels: {app: gauge-scraper}}, spec: {containers: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{operator: Exists}]}}}
  status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, availableReplicas: 1, updatedReplicas: 1, conditions: [{type: Progressing, status: 'True', lastTransitionTime: '2026-04-29T11:57:37Z', reason: NewReplicaSetAvailable, message: ReplicaSet "gauge-scraper-xrlgzsbhgv" has successfully progressed., lastUpdateTime: '2026-04-29T11:57:46Z'}, {type: Available, status: 'True', lastTransitionTime: '2026-05-08T13:04:34Z', reason: MinimumReplicasAvailable, message: Deployment has minimum availability., lastUpdateTime: '2026-05-08T13:04:34Z'}]}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: forecast-vlc9l2bs6c, namespace: weather, uid: 7796db18-bd2c-48b7-8253-c12e9296296e, resourceVersion: '8609192', creationTimestamp: '2026-04-29T11:57:37Z', generation: 1, labels: {app: forecast, pod-template-hash: vlc9l2bs6c}, annotations: {deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: forecast, uid: 71dcf6b1-01e9-4a76-8c0b-f83b7efa53dc, controller: true, blockOwnerDeletion: true}]}
  spec: {replicas: 2, selector: {matchLabels: {app: forecast, pod-template-hash: vlc9l2bs6c}}, template: {metadata: {labels: {app: forecast, pod-template-hash: vlc9l2bs6c}}, spec: {containers: [{name: forecast, image: 'registry.example.com/forecast:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler}}}
  status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, availableReplicas: 2, fullyLabeledReplicas: 2}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: gauge-scraper-xrlgzsbhgv, namespace: weather, uid: 8df63990-c3da-49b4-bba7-293f52cf741b, resourceVersion: '8609197', creationTimestamp: '2026-04-29T11:57:37Z', generation: 1, labels: {app: gauge-scraper, pod-template-hash: xrlgzsbhgv}, annotations: {deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: gauge-scraper, uid: 7ecc559e-7403-4698-b94f-37da70fb3d1d, controller: true, blockOwnerDeletion: true}]}
  spec: {replicas: 1, selector: {matchLabels: {app: gauge-scraper, pod-template-hash: xrlgzsbhgv}}, template: {metadata: {labels: {app: gauge-scraper, pod-template-hash: xrlgzsbhgv}}, spec: {containers: [{name: gauge-scraper, image: 'registry.example.com/gauge-scraper:2.4.1', resources: {requests: {cpu: 100m, memory: 128Mi}}}], restartPolicy: Always, terminationGracePeriodSeconds: 30, schedulerName: default-scheduler, tolerations: [{operator: Exists}]}}}
  status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, availableReplicas: 1, fullyLabeledReplicas: 1}
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-r7czg.18ad98c787b15fa1, namespace: weather, uid: 4d1cb47d-cea8-4046-9616-07d2ea74d347, resourceVersion: '8999967', creationTimestamp: '2026-05-08T13:03:30Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-r7czg, uid: b4005e7a-4230-4371-b89e-31e2e8a5d91a, namespace: weather}
  type: "Normal"
  reason: "Scheduled"
  message: "Successfully assigned weather/gauge-scraper-xrlgzsbhgv-r7czg to orchard-pool-q6zr4-cd2sz"
  source: {component: default-scheduler}
  reportingComponent: "default-scheduler"
  firstTimestamp: "2026-05-08T13:03:30Z"
  lastTimestamp: "2026-05-08T13:03:30Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-r7czg.18ad98cc45936687, namespace: weather, uid: e1f46a04-c414-469b-8d4a-3496e4cca77e, resourceVersion: '8999978', creationTimestamp: '2026-05-08T13:03:50Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-r7czg, uid: b4005e7a-4230-4371-b89e-31e2e8a5d91a, namespace: weather, fieldPath: 'spec.containers{gauge-scraper}'}
  type: "Normal"
  reason: "Killing"
  message: "Stopping container gauge-scraper"
  source: {component: kubelet, host: orchard-pool-q6zr4-cd2sz}
  reportingComponent: "kubelet"
  firstTimestamp: "2026-05-08T13:03:50Z"
  lastTimestamp: "2026-05-08T13:03:50Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-7qdj4.18ad98cc2895806b, namespace: weather, uid: b28db5df-4170-40dc-ba9d-265c3c61e34a, resourceVersion: '8999978', creationTimestamp: '2026-05-08T13:03:50Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-7qdj4, uid: e51c2a18-97f4-4741-bcdc-a25e41cc6316, namespace: weather}
  type: "Normal"
  reason: "Scheduled"
  message: "Successfully assigned weather/gauge-scraper-xrlgzsbhgv-7qdj4 to orchard-pool-q6zr4-cd2sz"
  source: {component: default-scheduler}
  reportingComponent: "default-scheduler"
  firstTimestamp: "2026-05-08T13:03:50Z"
  lastTimestamp: "2026-05-08T13:03:50Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-7qdj4.18ad98d0b6010fdd, namespace: weather, uid: 4903eaaf-ea1a-4aa1-858d-6f5f7bd0b48b, resourceVersion: '8999988', creationTimestamp: '2026-05-08T13:04:10Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-7qdj4, uid: e51c2a18-97f4-4741-bcdc-a25e41cc6316, namespace: weather, fieldPath: 'spec.containers{gauge-scraper}'}
  type: "Normal"
  reason: "Killing"
  message: "Stopping container gauge-scraper"
  source: {component: kubelet, host: orchard-pool-q6zr4-cd2sz}
  reportingComponent: "kubelet"
  firstTimestamp: "2026-05-08T13:04:10Z"
  lastTimestamp: "2026-05-08T13:04:10Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-42rff.18ad98d0e1182f48, namespace: weather, uid: 50c76e20-2d57-4ae0-953b-f4cd32f10c29, resourceVersion: '8999987', creationTimestamp: '2026-05-08T13:04:10Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-42rff, uid: c9198e98-c63b-48d7-95c3-17a743c06b52, namespace: weather}
  type: "Normal"
  reason: "Scheduled"
  message: "Successfully assigned weather/gauge-scraper-xrlgzsbhgv-42rff to orchard-pool-q6zr4-cd2sz"
  source: {component: default-scheduler}
  reportingComponent: "default-scheduler"
  firstTimestamp: "2026-05-08T13:04:10Z"
  lastTimestamp: "2026-05-08T13:04:10Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-42rff.18ad98d591c7668a, namespace: weather, uid: e28ea923-787d-4188-9910-97c49de58bc0, resourceVersion: '8999998', creationTimestamp: '2026-05-08T13:04:30Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-42rff, uid: c9198e98-c63b-48d7-95c3-17a743c06b52, namespace: weather, fieldPath: 'spec.containers{gauge-scraper}'}
  type: "Normal"
  reason: "Killing"
  message: "Stopping container gauge-scraper"
  source: {component: kubelet, host: orchard-pool-q6zr4-cd2sz}
  reportingComponent: "kubelet"
  firstTimestamp: "2026-05-08T13:04:30Z"
  lastTimestamp: "2026-05-08T13:04:30Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv-56bnx.18ad98d57df67eb0, namespace: weather, uid: 5cabbc24-92c5-4a95-a63e-678023f0920d, resourceVersion: '8999998', creationTimestamp: '2026-05-08T13:04:30Z'}
  involvedObject: {apiVersion: v1, kind: Pod, name: gauge-scraper-xrlgzsbhgv-56bnx, uid: b7376326-f94e-4bc4-86c1-75cd1e7aa5d9, namespace: weather}
  type: "Normal"
  reason: "Scheduled"
  message: "Successfully assigned weather/gauge-scraper-xrlgzsbhgv-56bnx to orchard-pool-q6zr4-cd2sz"
  source: {component: default-scheduler}
  reportingComponent: "default-scheduler"
  firstTimestamp: "2026-05-08T13:04:30Z"
  lastTimestamp: "2026-05-08T13:04:30Z"
  count: 1
- apiVersion: v1
  kind: Event
  metadata: {name: gauge-scraper-xrlgzsbhgv.18ad932acc2443bf, namespace: weather, uid: fd8b1793-2dd6-4c0f-943a-7b3656a32556, resourceVersion: '8996889', creationTimestamp: '2026-05-08T11:20:39Z'}
  involvedObject: {apiVersion: apps/v1, kind: ReplicaSet, name: gauge-scraper-xrlgzsbhgv, uid: 8df63990-c3da-49b4-bba7-293f52cf741b, namespace: weather}
  type: "Normal"
  reason: "SuccessfulCreate"
  message: "(combined from similar events): Created pod: gauge-scraper-xrlgzsbhgv-56bnx"
  source: {component: replicaset-controller}
  reportingComponent: "replicaset-controller"
  firstTimestamp: "2026-05-08T11:20:39Z"
  lastTimestamp: "2026-05-08T13:04:30Z"
  count: 312
kind: List
metadata:
  resourceVersion: ""
