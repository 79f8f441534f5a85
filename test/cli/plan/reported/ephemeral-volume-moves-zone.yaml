# A generic ephemeral volume dies with its pod, so the pod may move to another zone.
# expect: {"flags":["--consolidate"],"remove":1,"createdCostPerHour":0}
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
    name: keep,
    annotations: { karpenter.sh/do-not-disrupt: "true" },
    creationTimestamp: 2026-01-01T00:00:00Z,
    labels:
      {
        kubernetes.io/arch: amd64,
        kubernetes.io/os: linux,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1b,
        kubernetes.io/hostname: keep,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
spec: { providerID: aws:///us-east-1b/i-00000000000000017 }
status:
  {
    allocatable: { cpu: 1930m, memory: 6903Mi, pods: "29", ephemeral-storage: 17Gi },
    conditions: [{ type: Ready, status: "True" }],
  }
---
apiVersion: v1
kind: Node
metadata:
  {
    name: thin,
    creationTimestamp: 2026-01-01T00:00:00Z,
    labels:
      {
        kubernetes.io/arch: amd64,
        kubernetes.io/os: linux,
        node.kubernetes.io/instance-type: m5.large,
        topology.kubernetes.io/zone: us-east-1a,
        kubernetes.io/hostname: thin,
        karpenter.sh/nodepool: general,
        karpenter.sh/capacity-type: on-demand,
        karpenter.sh/registered: "true",
        karpenter.sh/initialized: "true",
      },
  }
spec: { providerID: aws:///us-east-1a/i-00000000000000018 }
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
    name: base-0,
    namespace: default,
    labels: { app: base },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: base, uid: base, controller: true }],
  }
spec:
  { containers: [{ name: main, image: pause, resources: { requests: { cpu: 500m, memory: 128Mi } } }], nodeName: keep }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: gp3 }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: tmp }
spec:
  {
    capacity: { storage: 10Gi },
    accessModes: [ReadWriteOnce],
    csi: { driver: ebs.csi.aws.com, volumeHandle: t },
    nodeAffinity:
      {
        required:
          {
            nodeSelectorTerms:
              [{ matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a] }] }],
          },
      },
    storageClassName: gp3,
  }
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {
    name: etl-1-tmp,
    namespace: default,
    ownerReferences: [{ apiVersion: v1, kind: Pod, name: etl-1, uid: etl-1, controller: true }],
  }
spec:
  { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } }, volumeName: tmp, storageClassName: gp3 }
status: { phase: Bound }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: etl-1,
    namespace: default,
    labels: { app: etl },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: etl, uid: etl, controller: true }],
  }
spec:
  {
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 500m, memory: 128Mi } } }],
    nodeName: thin,
    volumes:
      [
        {
          name: tmp,
          ephemeral:
            {
              volumeClaimTemplate:
                {
                  spec:
                    { accessModes: [ReadWriteOnce], storageClassName: gp3, resources: { requests: { storage: 10Gi } } },
                },
            },
        },
      ],
  }
status: { phase: Running, conditions: [{ type: Ready, status: "True" }] }
