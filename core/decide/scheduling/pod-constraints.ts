/** Everything that a class of pods requires of a node, with the preferences that it has not yet given up. */

import type { Requirement } from '../../apis/kubernetes/objects.ts';
import { isSoft } from '../../apis/kubernetes/taints.ts';
import { groupBy } from '../../base/collections.ts';
import type { Cluster, DaemonSet } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { PlanInput } from '../../model/plan.ts';
import { CounterRegistry } from './counter-registry.ts';
import type { DomainCounter, DomainRule } from './domain-counters.ts';
import type { Cap, Footprint } from './host-counters.ts';
import type { Hosts } from './hosts.ts';
import type { DomainSplit, OfferIndex, OfferSet } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { affinitySelector, type PodSelector, requiredAntiAffinity } from './pod-selectors.ts';
import { type Preferences, relaxationsOf } from './preferences.ts';
import { blockingTaint, bothOf, requiredTerms, type Terms } from './requirements.ts';
import { type DiskRule, diskRulesOf } from './shared-disks.ts';
import { applyExistingAntiAffinity, type Rules, rulesOf } from './topology-rules.ts';
import { VolumeBinder } from './volume-binder.ts';

export interface PodConstraints {
  readonly podClass: PodClass;
  /** It keeps off `PreferNoSchedule` taints that it does not tolerate. */
  readonly avoidsSoftTaints: boolean;
  /** Its node selector and node affinity, with the preferred term that is in force. */
  readonly terms: Terms;
  readonly rules: Rules;
  /** Its disks that other pods use too. kube-scheduler ignores this sharing, but the attach controller enforces it. */
  readonly disks: readonly DiskRule[];
  /** Shared by all classes of the plan. */
  readonly binder: VolumeBinder;
  /** The domain counters that its pods add to, whether its own rules or those of other pods read them. */
  readonly countedIn: readonly DomainCounter[];
  /** The topology keys that concern it. A new node that takes it is pinned to one domain of each. */
  readonly splits: readonly DomainSplit[];
  /**
   * What it adds to a node's counters and the caps that it needs: on a node that exists, on a new one, and on a new one
   * as a last resort, where attach limits that are only expected do not apply.
   */
  readonly onHost: Footprint;
  readonly onNewNode: Footprint;
  readonly onLastResortNode: Footprint;
}

/** For each class, its constraints at each step of relaxing its preferences, from the strictest to the loosest. */
export function constraintsOf(
  input: PlanInput,
  classes: readonly PodClass[],
  { hosts, hostOf }: Hosts,
  offerIndex: OfferIndex,
): Map<PodClass, PodConstraints[]> {
  const { cluster, options } = input;
  const registry = new CounterRegistry(cluster, { hosts, hostOf }, offerIndex, classes);
  const binder = new VolumeBinder(input, (terms) => offersMeetingAny(offerIndex, terms));
  if (classes.some(({ volumes }) => volumes.some(({ choices }) => choices))) binder.bindResidents(hosts);
  const diskRules = diskRulesOf(classes, cluster, registry);
  const softTaints =
    hosts.some(({ taints }) => taints.some(isSoft)) ||
    !offerIndex.where('soft taints', ({ template }) => template.taints.some(isSoft)).empty;
  // Build the rules of all classes first: one class's rules create counters that the pods of any other may add to.
  const ruled = classes.map((podClass) => ({
    podClass,
    steps: relaxationsOf(podClass.shape, options.preferencePolicy, softTaints).map((preferences) => ({
      preferences,
      rules: rulesOf(podClass, preferences, cluster, registry),
    })),
  }));
  applyExistingAntiAffinity(cluster, registry);
  return new Map(
    ruled.map(({ podClass, steps }) => {
      const storage = {
        binder,
        disks: diskRules.get(podClass) ?? [],
        attachCaps: attachCapsOf(podClass, binder, registry),
      };
      return [podClass, steps.map((it) => constraintsAt(podClass, it.preferences, it.rules, registry, storage))];
    }),
  );
}

/** Caps a new node's volumes at the lowest attach limit that existing nodes report for each driver. */
function attachCapsOf(podClass: PodClass, binder: VolumeBinder, registry: CounterRegistry): Cap[] {
  return [...groupBy(podClass.volumes, ({ driver = '' }) => driver)].flatMap(([driver, { length: weight }]) => {
    const lowest = binder.lowestLimit(driver);
    if (lowest === undefined) return [];
    const counter = registry.named(`volumes ${driver}`);
    registry.countersOf(podClass).increments.push({ counter, weight });
    return { counter, limit: Math.max(lowest, weight), lasting: false };
  });
}

function constraintsAt(
  podClass: PodClass,
  preferences: Preferences,
  rules: Rules,
  registry: CounterRegistry,
  { attachCaps, ...storage }: Pick<PodConstraints, 'binder' | 'disks'> & { readonly attachCaps: readonly Cap[] },
): PodConstraints {
  const { increments, countedIn } = registry.countersOf(podClass);
  const fromOtherPods = countedIn.map(
    (counter): DomainRule => ({
      kind: 'existing-anti-affinity',
      counter,
      description: `another pod's anti-affinity on ${counter.topologyKey}`,
    }),
  );
  const domainRules = [...rules.domainRules, ...fromOtherPods];
  return {
    podClass,
    avoidsSoftTaints: preferences.avoidsSoftTaints,
    terms: bothOf(requiredTerms(podClass.shape), [preferences.nodeTerms[0] ?? []]),
    rules: { ...rules, domainRules },
    ...storage,
    countedIn,
    splits: [...new Set(domainRules.map(({ counter }) => counter.split))],
    onHost: { increments, caps: rules.caps },
    onNewNode: { increments, caps: [...rules.caps, ...rules.newNodeCaps, ...attachCaps] },
    onLastResortNode: { increments, caps: [...rules.caps, ...rules.newNodeCaps] },
  };
}

/**
 * The offers whose labels, taints and DaemonSets suit the pod, in groups, in the order in which to try them: by node
 * affinity term, then by pool weight. A group that has reserved offers is followed by the same group without them.
 */
export function offersFor(constraints: PodConstraints, offerIndex: OfferIndex, cluster: Cluster): OfferSet[] {
  const { podClass, avoidsSoftTaints, terms, rules } = constraints;
  const { shape, volumes } = podClass;
  let suitable = offerIndex.where(
    JSON.stringify(['tolerated', shape.tolerations, avoidsSoftTaints]),
    ({ template }) => !blockingTaint(shape, template.taints, avoidsSoftTaints),
  );
  for (const volume of volumes) suitable = suitable.and(offersMeetingAny(offerIndex, volume.terms));
  for (const key of rules.topologyKeys)
    suitable = suitable.and(offersMeeting(offerIndex, [{ key, operator: 'Exists' }]));
  const conflicting = [
    ...rules.avoidedDaemons.flatMap(({ selector }) => cluster.daemonSets.filter(selector.selects)),
    ...daemonSetsAvoiding(podClass, cluster),
  ];
  if (conflicting.length > 0) suitable = suitable.without(offersRunning(offerIndex, conflicting));
  const groups = terms.flatMap((term) =>
    offerIndex.tiers.map((tier) => tier.and(suitable).and(offersMeeting(offerIndex, term))),
  );
  return [...new Set(groups.flatMap((group) => [group, group.without(offerIndex.reserved)]))].filter(
    ({ empty }) => !empty,
  );
}

export function offersMeeting(offerIndex: OfferIndex, term: readonly Requirement[]): OfferSet {
  return term.reduce((offers, requirement) => offers.and(offerIndex.meeting(requirement)), offerIndex.all);
}

export function offersMeetingAny(offerIndex: OfferIndex, terms: Terms): OfferSet {
  return offerIndex.unionOf(terms.map((term) => offersMeeting(offerIndex, term)));
}

/** The offers on which a DaemonSet pod that the selector picks will run. */
export function offersHolding(offerIndex: OfferIndex, cluster: Cluster, selector: PodSelector): OfferSet {
  return offersRunning(offerIndex, cluster.daemonSets.filter(selector.selects));
}

export function offersRunning(offerIndex: OfferIndex, daemonSets: readonly DaemonSet[]): OfferSet {
  const ids = daemonSets.map(podId);
  return offerIndex.where(`running ${ids}`, ({ daemons }) => daemons.sets.some((it) => ids.includes(podId(it))));
}

export function daemonSetsAvoiding(podClass: PodClass, { daemonSets, namespaces }: Cluster): DaemonSet[] {
  return daemonSets.filter((daemonSet) =>
    requiredAntiAffinity(daemonSet).some((term) => affinitySelector(term, daemonSet, namespaces).selects(podClass)),
  );
}
