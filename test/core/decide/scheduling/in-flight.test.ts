import { expect, test } from 'vitest';
import { LABEL, TAINT } from '../../../../core/apis/kubernetes/names.ts';
import { groupPods } from '../../../../core/model/pod-groups.ts';
import { daemonSet, node, planInput, pod, required, spread, term } from '../checking/build.ts';
import { planFor, replicas, TYPES, testRows } from './planning.ts';

function claim(claimName, objects, more = {}) {
  const [{ labels, allocatable }] = TYPES;
  return {
    claimName,
    launched: true,
    labels,
    taints: [],
    allocatable,
    planned: groupPods(planInput(objects, []).pods),
    ...more,
  };
}

testRows([
  {
    name: 'a launched node takes other pods into its spare room',
    objects: [pod('web'), pod('db')],
    inFlight: [claim('c1', [pod('web')])],
    want: { placed: ['db c1', 'web c1'] },
  },
  {
    name: 'an unlaunched one takes only those that it remembers',
    objects: [replicas('web', 2)],
    inFlight: [claim('c1', [pod('web-7')], { launched: false })],
    want: { placed: ['web-0 c1'], together: ['web-1'] },
  },
  {
    name: 'remembered pods come before larger ones',
    objects: [pod('web'), pod('big', { cpu: 1.8 })],
    inFlight: [claim('c1', [pod('web')])],
    want: { placed: ['web c1'], together: ['big'] },
  },
  {
    name: 'a bound pod uses up its place',
    objects: [node('n1', 'a'), pod('web-0', { cpu: 1, nodeName: 'n1' }), pod('web-1', { cpu: 1 })],
    inFlight: [claim('c1', [pod('web-0', { cpu: 1 })], { nodeName: 'n1' })],
    want: { together: ['web-1'] },
  },
  {
    name: 'a steered pod goes to the node that is reserved for it',
    objects: [pod('web-0'), pod('web-1', { tolerations: [{ ...TAINT.steering, value: 'c1' }] })],
    inFlight: ['c1', 'c2'].map((name) => claim(name, [pod('web-0')])),
    want: { placed: ['web-0 c2', 'web-1 c1'] },
  },
]);

test.each([true, false])('a later pass adds nothing to a tight plan (launched: %s)', (launched) => {
  const services = [1300, 900, 700, 450, 200].map((cpu, index) =>
    replicas(`s${index}`, 7 + index, {
      cpu: `${cpu}m`,
      topologySpreadConstraints: index % 2 ? [spread(LABEL.zone, `s${index}`)] : [],
      affinity: index === 2 ? { podAntiAffinity: required(term(LABEL.hostname, 's2')) } : undefined,
    }),
  );
  const objects = [daemonSet('logs', { cpu: '100m' }), ...services];
  const inFlight = planFor({ objects }).newNodes.map(({ pods, options: [first] }, index) => {
    const { labels, allocatable } = TYPES.find(({ name }) => name === first.instanceType);
    const zone = { [LABEL.zone]: first.offerings[0].zone };
    return {
      claimName: `c${index}`,
      launched,
      labels: { ...labels, ...zone },
      taints: [],
      allocatable,
      planned: groupPods(pods),
    };
  });
  expect(inFlight.length).toBeGreaterThanOrEqual(7);
  expect(planFor({ objects, inFlight })).toMatchObject({ newNodes: [], unplaced: [] });
});
