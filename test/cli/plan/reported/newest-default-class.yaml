# Of two default StorageClasses the newer applies, whatever their order in the file.
# expect: {"create": ["m5.large us-east-1b"]}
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
  }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  {
    name: newer,
    creationTimestamp: 2026-06-01T00:00:00Z,
    annotations: { storageclass.kubernetes.io/is-default-class: "true" },
  }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{ matchLabelExpressions: [{ key: topology.kubernetes.io/zone, values: [us-east-1b] }] }]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  {
    name: older,
    creationTimestamp: 2026-01-01T00:00:00Z,
    annotations: { storageclass.kubernetes.io/is-default-class: "true" },
  }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{ matchLabelExpressions: [{ key: topology.kubernetes.io/zone, values: [us-east-1c] }] }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Pod
metadata: { name: db }
spec:
  { containers: [{ name: main, image: pause }], volumes: [{ name: data, persistentVolumeClaim: { claimName: data } }] }
