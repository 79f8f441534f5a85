# A node that a placeholder of very low priority fills is not removed as empty, as it would only be launched again.
# expect: {"flags":["--consolidate"],"createdCostPerHour":0}
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: general }
spec:
  {
    template:
      {
        spec:
          {
            nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default },
            expireAfter: Never,
            requirements:
              [
                { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] },
                {
                  key: node.kubernetes.io/instance-type,
                  operator: In,
                  values: [m5.large, m5.xlarge, m5.2xlarge, m5.4xlarge],
                },
              ],
          },
      },
    disruption: { consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{ nodes: 100% }] },
  }
---
apiVersion: v1
kind: Node
metadata:
  {
    name: warm,
    creationTimestamp: 2026-01-01T00:00:00Z,
    labels:
      {
        kubernetes.io/arch: amd64,
        kubernetes.io/os: linux,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1a,
        kubernetes.io/hostname: warm,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
spec: { providerID: aws:///us-east-1a/i-00000000000000031 }
status:
  {
    allocatable: { cpu: 1930m, memory: 6903Mi, pods: "29", ephemeral-storage: 17Gi },
    conditions: [{ type: Ready, status: "True" }],
  }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: pad-0,
    namespace: default,
    labels: { app: pad },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: pad, uid: pad, controller: true }],
  }
spec:
  {
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 1500m, memory: 128Mi } } }],
    nodeName: warm,
    priority: -1000000000,
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
