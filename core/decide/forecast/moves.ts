/** Forecasts what comes of proposed moves: their replacements join, each is checked a last time, and its nodes drain. */

import type { Cause } from '../../model/claim.ts';
import type { Pod } from '../../model/cluster/model.ts';
import type { DisruptionFacts } from '../../model/facts.ts';
import type { Move } from '../../model/move.ts';
import type { Pool } from '../../model/plan.ts';
import { failedBackoff } from '../disruption/backoff.ts';
import { type DisruptionView, type ManagedNode, viewDisruption } from '../disruption/disruption-view.ts';
import type { Proposal } from '../disruption/method.ts';
import { podsThatStay } from '../disruption/move-blockers.ts';
import { hasController, isFreeToEvict } from '../disruption-methods/emptiness.ts';
import { methodOf } from '../disruption-methods/methods.ts';
import { bindPods, evictPods, removeNodes, updateClaims } from './apply.ts';
import { deleted } from './facts.ts';
import { type Forecast, withLaunches } from './forecast.ts';
import { likelyPlacements } from './scheduler.ts';

/** A move whose replacements have joined, and what its last check found. */
interface CheckedMove {
  readonly move: Move;
  /** Its nodes, each with the pods that can be evicted now. */
  readonly targets: readonly ManagedNode[];
  /** Those of its nodes that keep a pod until their `terminationGracePeriod` ends. */
  readonly held: readonly ManagedNode[];
  readonly refusal?: Cause;
}

/** Pods that are left without a node are pending afterwards. */
export function forecastMoves(start: Forecast, proposals: readonly Proposal[], pools: readonly Pool[]): Forecast {
  let forecast = startMoves(start, proposals, pools);
  while (forecast.facts.moves.length > 0) {
    const disruptionView = viewDisruption(forecast.facts);
    const checked = forecast.facts.moves.map((move) => checkMove(move, disruptionView));
    const passed = checked.filter(({ refusal }) => !refusal);
    // As in the controller, a refused move waits for the other drains, which may be all that stands in its way.
    forecast = passed.length > 0 ? drain(forecast, passed, disruptionView) : cancel(forecast, checked);
  }
  return forecast;
}

function startMoves(start: Forecast, proposals: readonly Proposal[], pools: readonly Pool[]): Forecast {
  const { now } = start.facts;
  const requests = proposals.flatMap(({ newNodes, reason }) => newNodes.map((node) => ({ node, reason })));
  const { forecast, launched } = withLaunches(start, requests, pools);
  const names = launched.map(({ name }) => name);
  const started = proposals.map(({ reason, message, remove, newNodes, rollout }, index) => {
    const cause = { id: `move-${index}`, reason, message };
    const claims = remove.map(({ claim }) => ({ ...claim, move: { ...cause, since: now } }));
    const own = { claims: claims.map(({ name }) => name), replacements: names.splice(0, newNodes.length) };
    return { claims, move: { ...cause, ...own, revision: 0, startedAt: now, undoings: 0, rollout } };
  });
  const facts = updateClaims(
    forecast.facts,
    started.flatMap(({ claims }) => claims),
  );
  return { ...forecast, facts: { ...facts, moves: started.map(({ move }) => move) } };
}

/** No blocker can have come since the move was proposed, so only the room for its pods is in question. */
function checkMove(move: Move, disruptionView: DisruptionView): CheckedMove {
  const nodes = disruptionView.managedNodes.filter(({ claim }) => claim.move?.id === move.id);
  const staying = new Set(nodes.flatMap((managed) => podsThatStay(disruptionView, managed, methodOf(move.reason))));
  const targets = nodes.map((managed) => ({ ...managed, pods: managed.pods.filter((pod) => !staying.has(pod)) }));
  const held = nodes.filter(({ pods }) => pods.some((pod) => staying.has(pod)));
  const going = targets.flatMap(({ pods }) => pods);
  return { move, targets, held, refusal: methodOf(move.reason).validate(move, targets, going, disruptionView) };
}

function drain(forecast: Forecast, moves: readonly CheckedMove[], disruptionView: DisruptionView): Forecast {
  const { now } = disruptionView;
  const removals = moves.flatMap(({ move: { reason, message }, targets }) =>
    targets.map(({ claim, pods }) => ({ name: claim.name, claim, reason, message, pods })),
  );
  const held = new Set(moves.flatMap((checked) => checked.held.map(({ claim }) => claim.name)));
  const waiting = removals.flatMap(({ name, claim, reason, message }) =>
    held.has(name) ? deleted(claim, { reason, message }, now) : [],
  );
  const emptied = removals.flatMap(({ name }) => (held.has(name) ? [] : name));
  const targets = moves.flatMap((checked) => checked.targets);
  const facts = removeNodes(updateClaims(reschedule(targets, disruptionView), waiting), new Set(emptied));
  const done = new Set(moves.map(({ move }) => move));
  return {
    ...forecast,
    facts: { ...facts, moves: facts.moves.filter((move) => !done.has(move)) },
    removals: [...forecast.removals, ...removals],
  };
}

/** Evicted pods go where kube-scheduler would put them, whatever was planned. If it might strand one, all are pending. */
function reschedule(targets: readonly ManagedNode[], { facts, base, managedNodes }: DisruptionView): DisruptionFacts {
  const evicted = targets.flatMap(({ pods }) => pods).filter(needsAnotherNode);
  // During a rollout, a PreferNoSchedule taint keeps pods off the pool's other drifted nodes if they fit elsewhere.
  const rolling = new Set(facts.moves.map(({ rollout }) => rollout?.nodePool));
  const drifted = managedNodes.flatMap(({ claim, node }) =>
    claim.drift && rolling.has(claim.nodePool) ? node.name : [],
  );
  const preferred = drifted.length > 0 ? likelyPlacements(base, evicted, drifted) : undefined;
  const placements = preferred ?? likelyPlacements(base, evicted);
  return placements ? bindPods(facts, placements) : evictPods(facts, evicted);
}

/** The controller keeps room for a pod that has no controller too, unless the pod is free to evict. */
function needsAnotherNode(pod: Pod): boolean {
  return hasController(pod) || !isFreeToEvict(pod);
}

/** Their replacements stay, to be judged like any other node. As no time passes, the backoff never ends. */
function cancel(forecast: Forecast, moves: readonly CheckedMove[]): Forecast {
  const claims = moves.flatMap(({ move, targets, refusal }) => {
    const setback = refusal && failedBackoff(move, refusal, [], forecast.facts.now, methodOf(move.reason).backoff);
    return targets.map(({ claim }) => ({ ...claim, move: undefined, setback }));
  });
  return { ...forecast, facts: { ...updateClaims(forecast.facts, claims), moves: [] } };
}
