# A pool that is over its limit does not have its hard zone spread consolidated into one zone.
# expect: {"flags": ["--consolidate"], "remove": 0, "createdCostPerHour": 0}
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: general }
spec:
  {
    disruption: { consolidateAfter: 0s, budgets: [{ nodes: 100% }] },
    template:
      {
        spec:
          {
            nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default },
            expireAfter: Never,
            requirements:
              [
                { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] },
                { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge, m5.2xlarge] },
              ],
          },
      },
    limits: { cpu: "0" },
  }
---
apiVersion: v1
kind: Node
metadata:
  {
    name: na,
    labels:
      {
        kubernetes.io/hostname: na,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1a,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: web-a,
    labels: { app: web },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
spec:
  {
    nodeName: na,
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 100m } } }],
    topologySpreadConstraints:
      [
        {
          maxSkew: 1,
          topologyKey: topology.kubernetes.io/zone,
          whenUnsatisfiable: DoNotSchedule,
          labelSelector: { matchLabels: { app: web } },
        },
      ],
  }
---
apiVersion: v1
kind: Node
metadata:
  {
    name: nb,
    labels:
      {
        kubernetes.io/hostname: nb,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1b,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: web-b,
    labels: { app: web },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
spec:
  {
    nodeName: nb,
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 100m } } }],
    topologySpreadConstraints:
      [
        {
          maxSkew: 1,
          topologyKey: topology.kubernetes.io/zone,
          whenUnsatisfiable: DoNotSchedule,
          labelSelector: { matchLabels: { app: web } },
        },
      ],
  }
---
apiVersion: v1
kind: Node
metadata:
  {
    name: nc,
    labels:
      {
        kubernetes.io/hostname: nc,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1c,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: web-c,
    labels: { app: web },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
spec:
  {
    nodeName: nc,
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 100m } } }],
    topologySpreadConstraints:
      [
        {
          maxSkew: 1,
          topologyKey: topology.kubernetes.io/zone,
          whenUnsatisfiable: DoNotSchedule,
          labelSelector: { matchLabels: { app: web } },
        },
      ],
  }
