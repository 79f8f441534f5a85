import { TAINT } from '../../../core/apis/kubernetes/names.ts';
import { hasTaint } from '../../../core/apis/kubernetes/taints.ts';
import { ServiceError } from '../../../core/base/errors.ts';
import { SECOND_MS } from '../../../core/base/time.ts';
import { isDaemonPod, type NodeObject } from '../../cluster/objects.ts';
import { fieldOf } from '../../cluster/patches.ts';
import { between } from '../../random.ts';
import type { World } from '../../world.ts';
import { BRIEF, type Episode, LONG, ourMachines, pick } from '../stage.ts';
import { failCalls } from './calls.ts';

const OTHER = 'example.com/other-controller';

/** Puts a taint, a label and a finalizer of another controller on a Node, or takes them off. */
function markNode({ api }: World, node: NodeObject, isOn: boolean): void {
  const taints = (node.spec?.taints ?? []).filter(({ key }) => key !== OTHER);
  const finalizers = (node.metadata.finalizers ?? []).filter((name) => name !== OTHER);
  const isHeld = isOn && !node.metadata.deletionTimestamp;
  api.merge(node, {
    metadata: { labels: { [OTHER]: isOn ? 'true' : null }, finalizers: isHeld ? [...finalizers, OTHER] : finalizers },
    spec: { taints: isOn ? [...taints, { key: OTHER, effect: 'PreferNoSchedule' }] : taints },
  });
}

export const KUBERNETES_FAULTS = {
  'watch-drops': ({ world, struck }) => {
    world.kube.watches.drop();
    struck('every watch');
  },
  'watch-expires': ({ world, struck }) => {
    world.kube.watches.expire();
    struck('every watch');
  },
  'watch-lags': ({ world: { kube }, random, struck, lasts }) => {
    kube.watches.lagMs = between(random, [SECOND_MS, 45 * SECOND_MS]);
    struck(`by ${kube.watches.lagMs} ms`);
    lasts(LONG, () => {
      kube.watches.lagMs = 0;
    });
  },
  'api-server-down': ({ world, random, struck, lasts }) => {
    const error = new ServiceError('503', 'a simulated fault');
    world.kube.watches.drop();
    const remove = world.gate.intercept(({ functionName, operation }) => {
      if (!operation.startsWith('kube.')) return undefined;
      struck(`${functionName} at ${operation}`);
      return { kind: 'fail', when: 'before', error };
    });
    lasts(random() < 0.8 ? BRIEF : LONG, remove);
  },
  'api-server-429': failCalls(/^kube\./, '429'),
  // It writes between tenon's read and its patch, which then gets a 409.
  'other-writer': ({ world, random, struck, lasts }) => {
    const remove = world.gate.intercept(({ operation, args: [ref] }) => {
      if (operation !== 'kube.patch' || fieldOf(ref, 'kind') !== 'Node' || random() < 0.5) return undefined;
      const node = world.api.get('Node', String(fieldOf(ref, 'name')));
      if (node) markNode(world, node, !node.metadata.labels?.[OTHER]);
      if (node) struck(node.metadata.name);
      return undefined;
    });
    lasts(LONG, () => {
      remove();
      for (const node of world.api.all('Node')) if (node.metadata.labels?.[OTHER]) markNode(world, node, false);
    });
  },
  // As a move leaves it when the table forgets the move, but on a node that nothing may ever choose for removal again.
  'stray-taint': ({ world, random, struck }) => {
    const node = world.kubelets.nodeOf(pick(random, ourMachines(world))?.id ?? '');
    const taints = node?.spec?.taints ?? [];
    if (!node || hasTaint(taints, TAINT.disrupted)) return;
    world.api.merge(node, { spec: { taints: [...taints, TAINT.disrupted] } });
    struck(node.metadata.name);
  },
  // By a plugin or a rule that tenon cannot see, a node takes no more pods for as long as it lives.
  'scheduler-refuses': ({ world, random, struck }) => {
    const name = world.kubelets.nodeOf(pick(random, ourMachines(world))?.id ?? '')?.metadata.name;
    if (!name) return;
    const { scheduler } = world;
    const { refuses } = scheduler;
    scheduler.refuses = (pod, node) => (node.metadata.name === name && !isDaemonPod(pod)) || refuses(pod, node);
    struck(name);
  },
  'kubelet-hangs': ({ world, random, struck, lasts }) => {
    const id = pick(random, ourMachines(world))?.id ?? '';
    const name = world.kubelets.nodeOf(id)?.metadata.name;
    if (!name) return;
    world.kubelets.silence(name);
    struck(name);
    lasts(LONG, () => world.machines.get(id)?.state === 'running' && world.kubelets.revive(name));
  },
} satisfies Record<string, Episode>;
