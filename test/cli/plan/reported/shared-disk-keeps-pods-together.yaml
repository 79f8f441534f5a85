# Two pods that share a ReadWriteOnce disk are not split over two nodes.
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
                { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.2xlarge] },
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
    name: both,
    creationTimestamp: 2026-01-01T00:00:00Z,
    labels:
      {
        kubernetes.io/arch: amd64,
        kubernetes.io/os: linux,
        node.kubernetes.io/instance-type: m5.2xlarge,
        topology.kubernetes.io/zone: us-east-1a,
        kubernetes.io/hostname: both,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
spec: { providerID: aws:///us-east-1a/i-00000000000000032 }
status:
  {
    allocatable: { cpu: 7910m, memory: 29317Mi, pods: "58", ephemeral-storage: 17Gi },
    conditions: [{ type: Ready, status: "True" }],
  }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: disk }
spec:
  {
    capacity: { storage: 10Gi },
    accessModes: [ReadWriteOnce],
    csi: { driver: ebs.csi.aws.com, volumeHandle: vol-disk },
    nodeAffinity:
      {
        required:
          {
            nodeSelectorTerms:
              [{ matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a] }] }],
          },
      },
  }
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data, namespace: default }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } }, volumeName: disk }
status: { phase: Bound }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: writer-0,
    namespace: default,
    labels: { app: writer },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: writer, uid: writer, controller: true }],
  }
spec:
  {
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 1500m, memory: 128Mi } } }],
    nodeName: both,
    volumes: [{ name: v0, persistentVolumeClaim: { claimName: data } }],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: reader-0,
    namespace: default,
    labels: { app: reader },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: reader, uid: reader, controller: true }],
  }
spec:
  {
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 1500m, memory: 128Mi } } }],
    nodeName: both,
    volumes: [{ name: v0, persistentVolumeClaim: { claimName: data } }],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
