/** After a launch has failed its pods: how long they wait for the next, and what it should avoid. */

import QuickLRU from 'quick-lru';
import { mapAmounts, type Resources } from '../../apis/kubernetes/resources.ts';
import { firstOfEach, groupBy } from '../../base/collections.ts';
import { canonicalJson } from '../../base/digest.ts';
import { memo } from '../../base/memo.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/time.ts';
import { type FailedLaunch, platformOf } from '../../model/failed-launch.ts';
import type { InstanceType } from '../../model/instance-type.ts';
import type { Pool } from '../../model/plan.ts';

/** The wait after the first failure in a row, the second, and so on. Five tries fall in the first hour. */
const WAITS_MS = [0, 2, 6, 18, 36, 72, 144, 288].map((minutes) => minutes * MINUTE_MS);
const LONGEST_WAIT_MS = 6 * HOUR_MS;
/** For how long at least other pods keep off what has failed. */
const SHORTEST_AVOIDANCE_MS = 30 * MINUTE_MS;
/** A pool is passed over whole once it has failed the same pods this often and has shown no sign of working. */
const POOL_FAILURES = 2;
/** Spot itself is in doubt once it has failed the same pods this often, and most failures have been its own. */
const SPOT_FAILURES = 2;
/** So is a whole platform. */
const PLATFORM_FAILURES = 2;
const MAX_CACHED_TYPE_LISTS = 16;

/** Rules out the offerings that match all of its fields. */
export interface Avoidance {
  readonly nodePool?: string;
  readonly capacityType?: string;
  readonly platform?: string;
  readonly instanceType?: string;
  readonly zone?: string;
}

export interface AvoidanceLevel {
  readonly avoidances: readonly Avoidance[];
  /** It leaves nothing that is in doubt. */
  readonly isSafe: boolean;
}

/** The time that a launch took to fail counts as waiting. */
export function retryTime(failure: FailedLaunch): number {
  return Math.max(failure.failedAt, failure.plannedAt + waitAfter(failure));
}

function waitAfter({ tries = 1 }: FailedLaunch): number {
  return WAITS_MS[tries - 1] ?? LONGEST_WAIT_MS;
}

/** Someone may have ended a young node by hand, so it takes a second one to change anything. */
export function isMishap({ shortLived, tries }: FailedLaunch): boolean {
  return shortLived === true && tries === 1;
}

/** Whether launches should still keep off it, unless nothing else will do. */
export function isFresh(failure: FailedLaunch, now: number): boolean {
  const { failedAt, cleared } = failure;
  return !cleared && !isMishap(failure) && now < failedAt + Math.max(SHORTEST_AVOIDANCE_MS, 2 * waitAfter(failure));
}

/**
 * What to avoid, from the most to the least, ending with nothing. `own` failed the pods being planned for, so both
 * their type and their zone are in doubt. Of `others`, that holds only if going elsewhere was seen to help.
 */
export function avoidanceLevels(
  own: readonly FailedLaunch[],
  others: readonly FailedLaunch[],
  extra: readonly Avoidance[] = [],
): AvoidanceLevel[] {
  const all = [...own, ...others];
  const blamed = [...own, ...others.filter(({ works }) => works?.pods)].sort((a, b) => a.plannedAt - b.plannedAt);
  const zones = new Map<string, Avoidance>();
  const types = new Map<string, Avoidance>();
  for (const { nodePool, instanceType, zone, works } of blamed) {
    const [zoneKey, typeKey] = [`${nodePool} ${zone}`, `${nodePool} ${instanceType}`];
    // A zone or a type that is already in doubt accounts for the failure.
    if (zones.has(zoneKey) || types.has(typeKey)) continue;
    if (!works?.zone) zones.set(zoneKey, { nodePool, zone });
    if (!works?.instanceType) types.set(typeKey, { nodePool, instanceType });
  }
  const exact = all.map(offeringOf);
  const pools = own
    .filter(({ tries = 1, works }) => tries >= POOL_FAILURES && !works?.zone && !works?.instanceType)
    .filter(({ nodePool }) => new Set(own.filter((it) => it.nodePool === nodePool).map((it) => it.tries)).size > 1)
    .map(({ nodePool }) => ({ nodePool }));
  const both = [...zones.values(), ...types.values(), ...exact];
  const spot = isSpotInDoubt(blamed) ? [{ capacityType: 'spot' }] : [];
  // Pools often share a class, so what fails in one is likely to fail in the next.
  const anywhere = [...zones.values(), ...types.values()].map(({ nodePool, ...place }) => place);
  const platforms = blamed
    .filter(({ machineFault, tries = 1, works }) => machineFault && tries >= PLATFORM_FAILURES && !works?.platform)
    .flatMap(({ platform }) => (platform ? [{ platform }] : []));
  const notSpot = all.filter(({ capacityType }) => capacityType !== 'spot').map(offeringOf);
  const repeatedTypes = failedRepeatedly(blamed, 'instanceType');
  const repeatedZones = failedRepeatedly(blamed, 'zone');
  const safe = [
    ...(platforms.length > 0
      ? [
          [...platforms, ...spot, ...both, ...extra],
          [...platforms, ...spot, ...exact],
        ]
      : []),
    [...pools, ...anywhere, ...spot, ...both, ...extra],
    [...anywhere, ...spot, ...both, ...extra],
    ...(spot.length > 0 ? [both, [...repeatedTypes, ...notSpot], notSpot].map((level) => [...spot, ...level]) : []),
    [...pools, ...both, ...extra],
    [...both, ...extra],
    both,
  ];
  const typesAnywhere = anywhere.filter(({ instanceType }) => instanceType);
  // With everything in doubt, what has failed only once is the better bet.
  const repeated = [[...repeatedTypes, ...repeatedZones], repeatedTypes, repeatedZones].filter(
    ({ length }) => length > 0,
  );
  const risky = [
    ...repeated.map((level) => [...level, ...exact]),
    ...repeated,
    [...zones.values(), ...exact],
    [...typesAnywhere, ...exact],
    [...types.values(), ...exact],
    exact,
    [],
  ];
  const levels = new Map<string, AvoidanceLevel>();
  for (const level of [...safe, ...risky]) {
    const avoidances = firstOfEach(level, canonicalJson);
    memo(levels, canonicalJson(avoidances), () => ({ avoidances, isSafe: safe.includes(level) }));
  }
  return [...levels.values()];
}

/** The types or zones that have failed in more than one try, and have not been seen to work since. */
function failedRepeatedly(failures: readonly FailedLaunch[], trait: 'instanceType' | 'zone'): Avoidance[] {
  const inDoubt = failures.filter(({ works }) => !works?.[trait]);
  return [...groupBy(inDoubt, (failure) => failure[trait])]
    .filter(([, own]) => new Set(own.map(({ tries }) => tries)).size > 1)
    .map(([value]) => ({ [trait]: value }));
}

function isSpotInDoubt(failures: readonly FailedLaunch[]): boolean {
  const ofMachines = failures.filter(({ machineFault }) => machineFault);
  const spot = ofMachines.filter(({ capacityType }) => capacityType === 'spot');
  return (
    2 * spot.length > ofMachines.length &&
    spot.some(({ tries = 1, works }) => tries >= SPOT_FAILURES && !works?.capacityType)
  );
}

function offeringOf({ nodePool, instanceType, zone }: FailedLaunch): Avoidance {
  return { nodePool, instanceType, zone };
}

/** For consolidation, which can do without whatever is in doubt. A pool may have only one platform, so that stays. */
export function withoutFailing(
  { pools, failures }: { readonly pools: readonly Pool[]; readonly failures: readonly FailedLaunch[] },
  now: number,
): readonly Pool[] {
  const level = levelsForMoves(failures, now).find(({ avoidances }) => !avoidances.some((it) => it.platform));
  return avoiding(pools, level?.avoidances ?? []);
}

/** What the launches of a move should avoid, from the most to the least, ending with nothing. */
export function levelsForMoves(failures: readonly FailedLaunch[], now: number): AvoidanceLevel[] {
  const broken = failures.filter((failure) => failure.machineFault && !failure.cleared && !isMishap(failure));
  const fresh = broken.filter((failure) => isFresh(failure, now));
  // The exact offerings stay out for longer, so that the next try is of another.
  const exact = broken.filter(({ failedAt }) => now < failedAt + LONGEST_WAIT_MS).map(offeringOf);
  return avoidanceLevels(fresh, [], exact);
}

/** The offerings stay, as they price the nodes that are running. */
export function avoiding(pools: readonly Pool[], avoidances: readonly Avoidance[]): Pool[] {
  return pools.map((pool) => {
    const { name } = pool.manifest.metadata;
    const own = avoidances.filter(({ nodePool = name }) => nodePool === name);
    if (own.length === 0) return pool;
    return withTypes(pool, own, (type) => {
      const ofType = own.filter(
        ({ instanceType = type.name, platform }) =>
          instanceType === type.name && (!platform || platform === platformOf(type.labels)),
      );
      if (ofType.length === 0) return type;
      const offerings = type.offerings.map((offering) => {
        const matches = ({ zone = offering.zone, capacityType = offering.capacityType }: Avoidance): boolean =>
          zone === offering.zone && capacityType === offering.capacityType;
        return ofType.some(matches) ? { ...offering, available: false } : offering;
      });
      return { ...type, offerings };
    });
  });
}

export function withOverhead(pool: Pool, overhead: Resources | undefined): Pool {
  if (!overhead) return pool;
  return withTypes(pool, overhead, (type) => ({
    ...type,
    allocatable: mapAmounts(type.allocatable, (amount, resource) => Math.max(0, amount - (overhead[resource] ?? 0))),
  }));
}

const changedTypes = new WeakMap<readonly InstanceType[], QuickLRU<string, readonly InstanceType[]>>();

/** The planner keeps its own work for as long as it is given the same array, so equal changes give one. */
function withTypes(pool: Pool, cause: object, change: (type: InstanceType) => InstanceType): Pool {
  const lists = memo(changedTypes, pool.instanceTypes, () => new QuickLRU({ maxSize: MAX_CACHED_TYPE_LISTS }));
  return { ...pool, instanceTypes: memo(lists, canonicalJson(cause), () => pool.instanceTypes.map(change)) };
}
