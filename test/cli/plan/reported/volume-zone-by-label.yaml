# A bound volume gives its zone by a label only, which kube-scheduler's VolumeZone filter enforces.
# expect: {"create":["m5.large us-east-1c"]}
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
kind: PersistentVolume
metadata: { name: disk, labels: { topology.kubernetes.io/zone: us-east-1c } }
spec:
  {
    capacity: { storage: 10Gi },
    accessModes: [ReadWriteOnce],
    csi: { driver: ebs.csi.aws.com, volumeHandle: vol-disk },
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
    name: pg-0,
    namespace: default,
    labels: { app: pg },
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: pg, uid: pg, controller: true }],
  }
spec:
  {
    containers: [{ name: main, image: pause, resources: { requests: { cpu: "1", memory: 128Mi } } }],
    volumes: [{ name: v0, persistentVolumeClaim: { claimName: data } }],
  }
status: { phase: Pending, conditions: [{ type: PodScheduled, status: "False", reason: Unschedulable }] }
