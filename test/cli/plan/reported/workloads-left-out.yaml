# Objects that would make pods, and are not in the estimate, are named.
# expect: {"createdCostPerHour": 0, "says": ["Prometheus", "CronJob"]}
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
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: { name: metrics, namespace: default }
spec: { replicas: 2, resources: { requests: { cpu: 4, memory: 30Gi } } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: nightly, namespace: default }
spec:
  {
    schedule: 0 1 * * *,
    jobTemplate:
      {
        spec:
          {
            template:
              {
                spec:
                  {
                    restartPolicy: Never,
                    containers: [{ name: main, image: pause, resources: { requests: { cpu: 8 } } }],
                  },
              },
          },
      },
  }
