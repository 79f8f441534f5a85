import { expect, test } from 'vitest';
import { planDrain } from '../../../../core/decide/lifecycle/drain-order.ts';

const NOW = 1_000_000;

function pod(name, { cpu = 100, kind = 'ReplicaSet', priorityClassName, tolerations = [], grace = 30, ...rest } = {}) {
  const shape = { requests: { cpu }, tolerations, priorityClassName, terminationGracePeriodSeconds: grace };
  return { namespace: 'default', name, owner: { kind, name }, shape, startedAt: NOW, ...rest };
}

const critical = { priorityClassName: 'system-cluster-critical' };
const cases = [
  { name: 'large pods go first', pods: [pod('a'), pod('b', { cpu: 900 })], evict: ['b', 'a'] },
  {
    name: 'DaemonSet and critical pods wait',
    pods: [pod('a', { kind: 'DaemonSet' }), pod('b', critical), pod('c')],
    evict: ['c'],
  },
  {
    name: 'a terminating pod holds back the next group',
    pods: [pod('a', { deletedAt: NOW }), pod('b', critical)],
    evict: [],
  },
  {
    name: 'a pod stuck terminating holds back nothing',
    pods: [pod('a', { deletedAt: NOW - 61_000 }), pod('b', critical)],
    evict: ['b'],
    awaited: ['b'],
  },
  {
    name: 'do-not-disrupt is awaited, not evicted',
    pods: [pod('a', { doNotDisrupt: '1h' }), pod('b', critical)],
    evict: [],
  },
  {
    name: 'static, finished and tolerating pods are ignored',
    pods: [
      pod('a', { kind: 'Node' }),
      pod('b', { finished: true }),
      pod('c', { tolerations: [{ operator: 'Exists' }] }),
    ],
    evict: [],
    awaited: [],
  },
  {
    name: 'a deadline deletes those whose grace would outlast it',
    pods: [pod('a', { grace: 600 }), pod('b')],
    deadline: NOW + 90_000,
    evict: ['b'],
    remove: ['a 90'],
  },
  {
    name: 'a terminating pod is cut short',
    pods: [pod('a', { grace: 600, deletedAt: NOW + 500_000 })],
    deadline: NOW - 1,
    evict: [],
    remove: ['a 1'],
  },
  {
    name: 'but only once',
    pods: [pod('a', { grace: 600, deletedAt: NOW + 90_000 })],
    deadline: NOW + 90_000,
    evict: [],
  },
];

test.each(cases)('$name', ({ pods, deadline, evict, remove = [], awaited = pods.map(({ name }) => name) }) => {
  const round = planDrain(pods, NOW, deadline);
  expect({
    evict: round.evict.map(({ name }) => name),
    remove: round.remove.map(({ pod, graceSeconds }) => `${pod.name} ${graceSeconds}`),
    awaited: round.awaited.map(({ name }) => name),
  }).toEqual({ evict, remove, awaited });
});
