import { TAG } from '../../core/apis/kubernetes/names.ts';
import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import { readNodeClass } from '../../core/apis/manifests/node-class.ts';
import { readNodeOverlay } from '../../core/apis/manifests/node-overlay.ts';
import { readNodePool } from '../../core/apis/manifests/node-pool.ts';
import type { Reading } from '../../core/apis/manifests/reading.ts';
import { memo } from '../../core/base/memo.ts';
import { assumedResolution } from '../../core/decide/instance-types/assumed.ts';
import { attachmentLimitOf } from '../../core/decide/instance-types/attachments.ts';
import { instanceTypesFor } from '../../core/decide/instance-types/instance-types.ts';
import { applyOverlays } from '../../core/decide/instance-types/overlays.ts';
import type { Tags } from '../../core/model/ec2.ts';
import type { InstanceType } from '../../core/model/instance-type.ts';
import type { Settings } from '../../core/model/settings.ts';
import type { FakeMarket } from '../cloud/market.ts';
import type { ApiServer } from './api-server.ts';

/** Stands in for a class that is missing or invalid. */
const PLAIN_CLASS: KubeObject = {
  apiVersion: 'karpenter.k8s.aws/v1',
  kind: 'EC2NodeClass',
  metadata: { name: 'plain' },
  spec: {
    role: 'node',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ tags: { any: '*' } }],
    securityGroupSelectorTerms: [{ tags: { any: '*' } }],
  },
};

/** How large a machine is. This is tenon's own estimate, so only `Kubelets.allocatable` can make the two differ. */
export class Hardware {
  readonly #api: ApiServer;
  readonly #market: FakeMarket;
  readonly #settings: Settings;
  readonly #known = new Map<string, InstanceType | undefined>();

  constructor(api: ApiServer, market: FakeMarket, settings: Settings) {
    this.#api = api;
    this.#market = market;
    this.#settings = settings;
    for (const kind of ['EC2NodeClass', 'NodeOverlay']) {
      api.onChange(kind, ({ before, after }) => before?.spec !== after?.spec && this.#known.clear());
    }
  }

  /** Undefined if the catalog lacks the type. */
  of(instanceType: string, tags: Tags): InstanceType | undefined {
    const { [TAG.nodeClass]: className = '', [TAG.nodePool]: poolName = '' } = tags;
    return memo(this.#known, `${instanceType} ${className} ${poolName}`, () =>
      this.#workOut(instanceType, className, poolName),
    );
  }

  /** What the EBS CSI driver reports in a CSINode, on a machine with a root volume and two network interfaces. */
  ebsAttachments(instanceType: string): number {
    const record = this.#market.recordOf(instanceType);
    const { attachments, shared } = record ? attachmentLimitOf(record) : { attachments: 27, shared: true };
    return Math.max(1, attachments - (shared ? 2 : 1));
  }

  #workOut(instanceType: string, className: string, poolName: string): InstanceType | undefined {
    const record = this.#market.recordOf(instanceType);
    const [nodeClass] = [this.#api.get('EC2NodeClass', className), PLAIN_CLASS].flatMap((raw) =>
      valid(readNodeClass(raw)),
    );
    if (!record || !nodeClass) return undefined;
    const offerings = this.#market.catalog.offerings.filter((offering) => offering.instanceType === instanceType);
    const catalog = { ...this.#market.catalog, instanceTypes: [record], offerings };
    const resolution = assumedResolution(catalog, nodeClass);
    const types = instanceTypesFor({
      catalog,
      nodeClass,
      resolution,
      shortages: [],
      learned: [],
      settings: this.#settings,
    });
    // Whatever resource an overlay promises, some device plugin is taken to provide.
    const overlays = this.#api.all('NodeOverlay').flatMap((raw) => valid(readNodeOverlay(raw)));
    const [pool] = overlays.length > 0 ? valid(readNodePool(this.#api.get('NodePool', poolName))) : [];
    return (pool ? applyOverlays(types, overlays, pool) : types)[0];
  }
}

function valid<T>(reading: Reading<T>): T[] {
  return reading.ok ? [reading.value] : [];
}
