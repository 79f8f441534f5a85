/** Kinds that are known to make no pods and to change none, so that an estimate loses nothing by passing them over. */

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

/** No kind of these groups makes pods, but for those in `WORKLOADS`. The core group is written `v1`. */
const GROUPS = words(`v1 apps batch policy extensions autoscaling
  admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io authentication.k8s.io authorization.k8s.io
  certificates.k8s.io coordination.k8s.io discovery.k8s.io events.k8s.io flowcontrol.apiserver.k8s.io metrics.k8s.io
  networking.k8s.io node.k8s.io rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io
  snapshot.storage.k8s.io gateway.networking.k8s.io policy.networking.k8s.io kustomize.config.k8s.io
  secrets-store.csi.x-k8s.io externaldns.k8s.io eksctl.io eks.amazonaws.com crd.k8s.amazonaws.com elbv2.k8s.aws
  networking.k8s.aws vpcresources.k8s.aws cert-manager.io acme.cert-manager.io external-secrets.io bitnami.com cilium.io
  crd.projectcalico.org networking.istio.io security.istio.io telemetry.istio.io linkerd.io policy.linkerd.io
  traefik.io traefik.containo.us configuration.konghq.com constraints.gatekeeper.sh templates.gatekeeper.sh
  source.toolkit.fluxcd.io notification.toolkit.fluxcd.io image.toolkit.fluxcd.io`);

const WORKLOADS = words('v1/ReplicationController batch/CronJob gateway.networking.k8s.io/Gateway');

/** From groups that have other kinds which do make pods. */
const KINDS = words(`monitoring.coreos.com/ServiceMonitor monitoring.coreos.com/PodMonitor monitoring.coreos.com/Probe
  monitoring.coreos.com/PrometheusRule monitoring.coreos.com/ScrapeConfig monitoring.coreos.com/AlertmanagerConfig
  keda.sh/TriggerAuthentication keda.sh/ClusterTriggerAuthentication argoproj.io/AppProject`);

export function makesNoPods(apiVersion: string, kind: string): boolean {
  const [group = ''] = apiVersion.split('/');
  const id = `${group}/${kind}`;
  return KINDS.has(id) || (GROUPS.has(group) && !WORKLOADS.has(id));
}
