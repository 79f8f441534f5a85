import { expect, test } from 'vitest';
import { evictionVerdict } from '../../../../core/model/cluster/eviction.ts';
import { clusterFrom } from '../../../../core/model/cluster/from-objects.ts';
import { VirtualClock } from '../../../../sim/clock.ts';
import { ApiServer } from '../../../../sim/cluster/api-server.ts';
import { evictPod } from '../../../../sim/cluster/eviction.ts';
import { object, pod } from './objects.ts';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const UNREADY = { phase: 'Running' };
const counted = (currentHealthy, desiredHealthy, expectedPods = 3) => ({
  currentHealthy,
  desiredHealthy,
  expectedPods,
  disruptionsAllowed: Math.max(0, currentHealthy - desiredHealthy),
  observedGeneration: 1,
});
const budget = (status, spec = {}, name = 'web') =>
  object('PodDisruptionBudget', name, { metadata: { generation: 1 }, spec: { selector: {}, ...spec }, status });
const two = [budget(counted(3, 1)), budget(counted(3, 1), {}, 'other')];

test.each([
  ['a ready pod within the budget', READY, [budget(counted(3, 2))], 'charged'],
  ['a ready pod while another is down', READY, [budget(counted(2, 2))], 'refused'],
  ['a ready pod of a budget that needs them all', READY, [budget(counted(3, 3))], 'refused for good'],
  ['a pod that never started', { phase: 'Pending' }, [budget(counted(1, 3))], 'free'],
  ['a pod that never started, under two budgets', { phase: 'Pending' }, two, 'free'],
  ['a failed pod', { phase: 'Failed' }, two, 'free'],
  ['an unready pod under two budgets', UNREADY, two, 'several'],
  ['an unready pod of a healthy budget', UNREADY, [budget(counted(2, 2))], 'free'],
  ['an unready pod of an unhealthy budget', UNREADY, [budget(counted(1, 2))], 'refused'],
  ['an unready pod of a budget that wants none', UNREADY, [budget(counted(0, 0))], 'refused'],
  [
    'an unready pod under AlwaysAllow',
    UNREADY,
    [budget(counted(0, 2), { unhealthyPodEvictionPolicy: 'AlwaysAllow' })],
    'free',
  ],
  ['a budget with no selector', READY, [budget(counted(3, 3), { selector: undefined })], 'free'],
  [
    'a budget that changed since it was counted',
    READY,
    [budget({ ...counted(3, 1), observedGeneration: 0 })],
    'refused',
  ],
])('%s', (_, status, budgets, want) => {
  const objects = [pod('web', { spec: { nodeName: 'a' }, status }), ...budgets];
  const { pods, disruptionBudgets } = clusterFrom(objects);
  const { kind, lasting } = evictionVerdict(pods[0], disruptionBudgets);
  expect(lasting ? `${kind} for good` : kind).toBe(want);

  const api = new ApiServer(new VirtualClock());
  const [stored] = objects.map((each) => api.merge(api.apply(each), { status: each.status }));
  expect(evictPod(api, stored).kind).toBe(want === 'free' || want === 'charged' ? 'evicted' : 'blocked');
});
