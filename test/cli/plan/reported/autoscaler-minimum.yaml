# A Deployment that leaves its replicas to an autoscaler runs that autoscaler's minimum.
# expect: {"createdCostPerHour": 0.192}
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
apiVersion: apps/v1
kind: Deployment
metadata: { name: api, namespace: default }
spec:
  {
    selector: { matchLabels: { app: api } },
    template:
      {
        metadata: { labels: { app: api } },
        spec: { containers: [{ name: main, image: pause, resources: { requests: { cpu: 1500m, memory: 128Mi } } }] },
      },
  }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: api, namespace: default }
spec: { minReplicas: 2, maxReplicas: 60, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: api } }
