# Pods are not consolidated onto a node that is not initialized yet.
# expect: {"flags": ["--consolidate"], "remove": 0, "createdCostPerHour": 0}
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
  name: starting
  labels:
    {
      kubernetes.io/hostname: starting,
      node.kubernetes.io/instance-type: m5.large,
      topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/nodepool: general,
      karpenter.sh/capacity-type: on-demand,
      karpenter.sh/registered: "true",
    }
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
