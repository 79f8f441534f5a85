/** The main workflows, each run once for every call that it makes, with the caller killed just after that call, and so just before its next. */

import type { KubeObject } from '../../core/apis/kubernetes/objects.ts';
import type { Strike } from '../../sim/chaos/faults.ts';
import { Judge } from '../../sim/chaos/judge.ts';
import type { Call } from '../../sim/lambda/gate.ts';
import { createWorld, type World } from '../../sim/world.ts';
import { deployment, node, nodeClass, nodePool, pdb, pod } from '../scenarios/support/manifests.ts';
import { type Outcome, outcomeOf } from './outcome.ts';
import { SMALL_CATALOG } from './run-seed.ts';

interface Workflow {
  readonly objects: readonly KubeObject[];
  readonly begin: (world: World) => void;
  readonly isDone: (world: World) => boolean;
  /** A crash may not add to them. */
  readonly launches: number;
}

export interface Crash {
  readonly workflow: WorkflowName;
  /** Counts from 0. */
  readonly call: number;
}

const steadyPool = nodePool({ capacityTypes: ['spot', 'on-demand'], disruption: { consolidationPolicy: 'WhenEmpty' } });
const busyNode = (type = 'm5.large') => [
  node('old', { type, capacityType: 'spot' }),
  pod('web', { node: 'old', cpu: '1' }),
  pdb('web', { maxUnavailable: 1 }),
];
const replacing = {
  launches: 1,
  isDone: ({ api, history }: World) =>
    !api.get('Node', 'old') && api.all('NodeClaim').length === 1 && history.pods.running === 1,
};

export const WORKFLOWS = {
  'scale-up': {
    objects: [steadyPool],
    begin: (world) => world.apply(deployment('web', { cpu: '1' })),
    isDone: ({ history, api }) => history.pods.running === 1 && !api.all('Node')[0]?.spec?.taints?.length,
    launches: 1,
  },
  drain: { ...replacing, objects: [steadyPool, ...busyNode()], begin: (world) => world.delete('Node', 'old') },
  interruption: { ...replacing, objects: [steadyPool, ...busyNode()], begin: (world) => world.interrupt('old') },
  drift: {
    ...replacing,
    objects: [steadyPool, ...busyNode()],
    begin: (world) => world.patch('NodePool', 'default', { spec: { template: { metadata: { labels: { v: '2' } } } } }),
  },
  consolidation: {
    ...replacing,
    objects: [
      nodePool({ disruption: { budgets: [{ nodes: '0' }] } }),
      node('old', { type: 'm5.4xlarge' }),
      pod('web', { node: 'old', cpu: '1' }),
    ],
    begin: (world) => world.patch('NodePool', 'default', { spec: { disruption: { budgets: [{ nodes: '1' }] } } }),
  },
  'lost-table': {
    objects: [steadyPool, ...busyNode()],
    begin: (world) => {
      world.tables.restore('state');
      world.restart();
    },
    isDone: ({ tables }) => tables.items('state').some(({ pk }) => pk === 'CLAIM'),
    launches: 0,
  },
} satisfies Record<string, Workflow>;

export type WorkflowName = keyof typeof WORKFLOWS;

/** A world in which the workflow has just begun. */
async function begin({ objects, begin }: Workflow): Promise<Judge> {
  const world = await createWorld({ objects: [nodeClass(), ...objects], catalog: SMALL_CATALOG });
  const judge = new Judge(world);
  await world.runFor('90s');
  begin(world);
  return judge;
}

/** Every call that any function makes from the workflow's beginning to its end. */
export async function callsOf(name: WorkflowName): Promise<Call[]> {
  const { world } = (await begin(WORKFLOWS[name])).evidence;
  const calls: Call[] = [];
  world.gate.intercept((call) => void calls.push(call));
  await world.runUntil(() => WORKFLOWS[name].isDone(world));
  return calls;
}

export async function runCrash({ workflow: name, call }: Crash): Promise<Outcome> {
  const workflow: Workflow = WORKFLOWS[name];
  const judge = await begin(workflow);
  const { world, report } = judge.evidence;
  const strikes: Strike[] = [];
  let count = 0;
  world.gate.intercept(({ functionName, operation }) => {
    if (count++ !== call) return undefined;
    strikes.push({ at: world.clock.now(), kind: 'kill-after-call', what: `${functionName} at ${operation}` });
    return { kind: 'kill', when: 'after' };
  });
  await judge.awaitRecovery(0, () => workflow.isDone(world));
  const { length } = world.history.launches;
  if (length !== workflow.launches) report('extra-launch', `${length} instances were launched`);
  if (strikes.length === 0) report('no-crash', `there was no call number ${call}`);
  return outcomeOf(judge, strikes);
}
