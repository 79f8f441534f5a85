# No node is launched for a pod that a PDB will never let off its leaving node.
# expect: {"remove": 1, "createdCostPerHour": 0}
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: general }
spec:
  disruption: { consolidateAfter: 0s, budgets: [{ nodes: 100% }] }
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      expireAfter: Never
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge, m5.2xlarge] }
---
apiVersion: v1
kind: Node
metadata:
  name: old
  labels:
    {
      kubernetes.io/hostname: old,
      node.kubernetes.io/instance-type: m5.large,
      topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/nodepool: general,
      karpenter.sh/capacity-type: on-demand,
      karpenter.sh/registered: "true",
      karpenter.sh/initialized: "true",
    }
  deletionTimestamp: "2026-01-01T00:00:00Z"
  finalizers: [karpenter.sh/termination]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: { app: web }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }]
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
spec:
  nodeName: old
  containers: [{ name: main, image: pause, resources: { requests: { cpu: 100m } } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: web }
spec: { maxUnavailable: 0, selector: { matchLabels: { app: web } } }
