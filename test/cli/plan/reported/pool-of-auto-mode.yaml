# A pool of EKS Auto Mode is not tenon's, though an EC2NodeClass has its class's name.
# expect: {"createdCostPerHour": 0, "unschedulable": 1, "says": ["Auto Mode"]}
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
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: managed }
spec:
  {
    template:
      {
        metadata: { labels: { run: managed } },
        spec:
          {
            nodeClassRef: { group: eks.amazonaws.com, kind: NodeClass, name: default },
            requirements: [{ key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }],
          },
      },
  }
---
apiVersion: v1
kind: Pod
metadata: { name: api, namespace: default }
spec:
  {
    nodeSelector: { run: managed },
    containers: [{ name: main, image: pause, resources: { requests: { cpu: 500m, memory: 128Mi } } }],
  }
