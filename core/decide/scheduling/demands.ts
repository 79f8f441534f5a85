/** Everything that a class of pods asks of a node, at each step of giving up its preferences. */

import type { Requirement, Taint } from '../../apis/kubernetes/objects.ts';
import { groupBy } from '../../base/collections.ts';
import type { Cluster, DaemonSet } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import type { PlanInput } from '../../model/plan.ts';
import type { DomainRule, DomainTally } from './domains.ts';
import type { Host } from './hosts.ts';
import type { Cap, Conduct } from './neighbours.ts';
import type { OfferIndex, OfferSet, Split } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import { affinitySelector, type PodSelector, requiredAntiAffinity } from './pod-selectors.ts';
import { relaxationsOf, type Wishes } from './preferences.ts';
import { blockingTaint, bothOf, requiredTerms, type Terms } from './requirements.ts';
import { type DiskRule, diskRulesOf } from './shared-disks.ts';
import { Tallies } from './tallies.ts';
import { applyRepulsions, type Rules, rulesOf } from './topology-rules.ts';
import { VolumeBinder } from './volume-binder.ts';

export interface Demand {
  readonly podClass: PodClass;
  /** It keeps off `PreferNoSchedule` taints that it does not tolerate. */
  readonly choosy: boolean;
  /** Its node selector and node affinity, with the preferred term that is in force. */
  readonly terms: Terms;
  readonly rules: Rules;
  /** kube-scheduler does not heed these, and the attach controller does. */
  readonly disks: readonly DiskRule[];
  /** One for the whole plan. */
  readonly binder: VolumeBinder;
  /** The tallies that count it, by its own rules or those of other pods. */
  readonly countedIn: readonly DomainTally[];
  /** A new node must be settled in one domain of each of these. */
  readonly splits: readonly Split[];
  /** What it does to its neighbours: on a node that exists, on a new one, and on a new one as a last resort. */
  readonly onHost: Conduct;
  readonly onNewNode: Conduct;
  readonly onCrowdedNode: Conduct;
}

/** For each class, its demands from the strictest to the loosest. */
export function demandsOf(
  input: PlanInput,
  classes: readonly PodClass[],
  hosts: readonly Host[],
  offerIndex: OfferIndex,
): Map<PodClass, Demand[]> {
  const { cluster, options } = input;
  const tallies = new Tallies(cluster, hosts, offerIndex, classes);
  const binder = new VolumeBinder(input, (terms) => offersMeetingAny(offerIndex, terms));
  if (classes.some(({ volumes }) => volumes.some(({ choices }) => choices))) binder.bindResidents(hosts);
  const diskRules = diskRulesOf(classes, cluster, tallies);
  const softTaints =
    hosts.some(({ taints }) => taints.some(isSoft)) ||
    !offerIndex.where('soft taints', ({ template }) => template.taints.some(isSoft)).empty;
  // The rules of all classes come first: a class is counted in tallies that the rules of any other may make.
  const ruled = classes.map((podClass) => ({
    podClass,
    steps: relaxationsOf(podClass.shape, options.preferencePolicy, softTaints).map((wishes) => ({
      wishes,
      rules: rulesOf(podClass, wishes, cluster, tallies),
    })),
  }));
  applyRepulsions(cluster, tallies);
  return new Map(
    ruled.map(({ podClass, steps }) => {
      const storage = {
        binder,
        disks: diskRules.get(podClass) ?? [],
        attachCaps: attachCapsOf(podClass, binder, tallies),
      };
      return [podClass, steps.map((it) => demandOf(podClass, it.wishes, it.rules, tallies, storage))];
    }),
  );
}

/** Beside the limit of its type, a new node is held to those that other nodes report, unless it is crowded. */
function attachCapsOf(podClass: PodClass, binder: VolumeBinder, tallies: Tallies): Cap[] {
  return [...groupBy(podClass.volumes, ({ driver = '' }) => driver)].flatMap(([driver, { length: weight }]) => {
    const lowest = binder.lowestLimit(driver);
    if (lowest === undefined) return [];
    const tally = tallies.named(`volumes ${driver}`);
    tallies.membershipsOf(podClass).marks.push({ tally, weight });
    return { tally, limit: Math.max(lowest, weight), lasting: false };
  });
}

function isSoft({ effect }: Taint): boolean {
  return effect === 'PreferNoSchedule';
}

function demandOf(
  podClass: PodClass,
  wishes: Wishes,
  rules: Rules,
  tallies: Tallies,
  { attachCaps, ...storage }: Pick<Demand, 'binder' | 'disks'> & { readonly attachCaps: readonly Cap[] },
): Demand {
  const { marks, countedIn } = tallies.membershipsOf(podClass);
  const repelled = countedIn.map(
    (tally): DomainRule => ({ kind: 'repelled', tally, words: `another pod's anti-affinity on ${tally.topologyKey}` }),
  );
  const domainRules = [...rules.domainRules, ...repelled];
  return {
    podClass,
    choosy: wishes.choosy,
    terms: bothOf(requiredTerms(podClass.shape), [wishes.nodeTerms[0] ?? []]),
    rules: { ...rules, domainRules },
    ...storage,
    countedIn,
    splits: [...new Set(domainRules.map(({ tally }) => tally.split))],
    onHost: { marks, caps: rules.caps },
    onNewNode: { marks, caps: [...rules.caps, ...rules.newNodeCaps, ...attachCaps] },
    onCrowdedNode: { marks, caps: [...rules.caps, ...rules.newNodeCaps] },
  };
}

/**
 * The offers whose labels, taints and DaemonSets suit the pod, in groups, in the order in which it tries them.
 * In a group that has reserved offers, the others serve only as a reserved node's fallback.
 */
export function offersFor(demand: Demand, offerIndex: OfferIndex, cluster: Cluster): OfferSet[] {
  const { podClass, choosy, terms, rules } = demand;
  const { shape, volumes } = podClass;
  let suitable = offerIndex.where(
    JSON.stringify(['tolerated', shape.tolerations, choosy]),
    ({ template }) => !blockingTaint(shape, template.taints, choosy),
  );
  for (const volume of volumes) suitable = suitable.and(offersMeetingAny(offerIndex, volume.terms));
  for (const key of rules.topologyKeys)
    suitable = suitable.and(offersMeeting(offerIndex, [{ key, operator: 'Exists' }]));
  const unwelcome = [
    ...rules.shunned.flatMap(({ selector }) => cluster.daemonSets.filter(selector.selects)),
    ...daemonSetsRepelling(podClass, cluster),
  ];
  if (unwelcome.length > 0) suitable = suitable.without(offersRunning(offerIndex, unwelcome));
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

export function daemonSetsRepelling(podClass: PodClass, { daemonSets, namespaces }: Cluster): DaemonSet[] {
  return daemonSets.filter((daemonSet) =>
    requiredAntiAffinity(daemonSet).some((term) => affinitySelector(term, daemonSet, namespaces).selects(podClass)),
  );
}
