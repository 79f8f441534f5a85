# An m5 has fewer than 28 EBS attachments to give, so 30 pods with a volume each need two nodes.
# expect: {"create": ["m5.xlarge", "m5.xlarge"]}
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
  }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: gp3 }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: shard, namespace: default }
spec:
  {
    replicas: 30,
    podManagementPolicy: Parallel,
    serviceName: shard,
    selector: { matchLabels: { app: shard } },
    template:
      {
        metadata: { labels: { app: shard } },
        spec:
          {
            nodeSelector: { node.kubernetes.io/instance-type: m5.xlarge },
            containers:
              [
                {
                  name: main,
                  image: pause,
                  volumeMounts: [{ name: data, mountPath: /data }],
                  resources: { requests: { cpu: 50m, memory: 128Mi } },
                },
              ],
          },
      },
    volumeClaimTemplates:
      [
        {
          metadata: { name: data },
          spec: { storageClassName: gp3, accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } },
        },
      ],
  }
