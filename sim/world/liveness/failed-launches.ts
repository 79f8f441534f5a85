import { LABEL, TAG } from '../../../core/apis/kubernetes/names.ts';
import type { Taint } from '../../../core/apis/kubernetes/objects.ts';
import { hasTaint } from '../../../core/apis/kubernetes/taints.ts';
import type { FleetReply, FleetRequest } from '../../../core/model/ec2.ts';
import { instanceIdOf } from '../../cluster/kubelets.ts';
import { controllerOf, isReady, type NodeObject } from '../../cluster/objects.ts';
import { fieldAt } from '../../cluster/patches.ts';
import type { Parts } from '../parts.ts';
import { hasDefect, type Offerings } from './offerings.ts';

/** tenon's own, which it puts on and takes off. */
const OWN_TAINT = /^(karpenter|tenon)\.sh\//;

/**
 * The launches that failed for a cause which has gone, or which the world cannot name. tenon is right to back off
 * after those. A shortage, a denial or a defect that is still there is another matter: it has to be got round.
 */
export class FailedLaunches {
  readonly #parts: Parts;
  readonly #offerings: Offerings;
  /** Instances whose node came up as its pool declares it. */
  readonly #sound = new Set<string | undefined>();

  constructor(parts: Parts, offerings: Offerings) {
    this.#parts = parts;
    this.#offerings = offerings;
    parts.api.onChange('Node', ({ after }) => {
      const id = after?.metadata.labels?.[LABEL.initialized] && instanceIdOf(after);
      if (id && !this.#sound.has(id) && this.#isSound(after)) this.#sound.add(id);
    });
  }

  any(): boolean {
    return this.#times().length > 0;
  }

  /** A wait that doubles is about as long as all the tries before it. */
  backOffEndsAt(): number {
    const times = this.#times().sort((a, b) => a - b);
    return 2 * (times.at(-1) ?? Number.NEGATIVE_INFINITY) - (times[0] ?? 0);
  }

  #times(): number[] {
    const { history, fleet } = this.#parts;
    const defects = [...this.#offerings.defects];
    const unsound = history.launches.filter(
      (launch) => !this.#sound.has(launch.id) && !defects.some((defect) => hasDefect(defect, launch)),
    );
    const refused = fleet.requests.filter(({ request, reply }) => this.#isUnexplained(request, reply));
    return [...unsound, ...refused].map(({ at }) => at);
  }

  #isUnexplained({ templates, market }: FleetRequest, reply: FleetReply): boolean {
    if (reply.kind === 'answered' && reply.instance) return false;
    const overrides = templates.flatMap((template) => template.overrides);
    const isRefused = (each: (typeof overrides)[number]): boolean =>
      this.#offerings.isRefused({ ...each, spot: market === 'spot' }, each.subnetId);
    return !(reply.kind === 'answered' ? overrides.every(isRefused) : overrides.some(isRefused));
  }

  #isSound(node: NodeObject): boolean {
    const { api, machines } = this.#parts;
    const pool = api.get('NodePool', machines.get(instanceIdOf(node) ?? '')?.tags[TAG.nodePool] ?? '');
    const declared = (fieldAt(pool, 'spec.template.spec.taints') ?? []) as readonly Taint[];
    const isExpected = (taint: Taint): boolean =>
      taint.effect === 'PreferNoSchedule' || OWN_TAINT.test(taint.key) || hasTaint(declared, taint);
    const hasStaticPod = api.podsOn(node.metadata.name).some((pod) => controllerOf(pod)?.kind === 'Node');
    return isReady(node) && !hasStaticPod && (node.spec?.taints ?? []).every(isExpected);
  }
}
