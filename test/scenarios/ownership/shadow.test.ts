import { expect, test } from 'vitest';
import { shadowReport } from '../../../cli/shadow/report.ts';
import { shadowText } from '../../../cli/shadow/text.ts';
import { DAY_MS } from '../../../core/base/time.ts';
import { deployment, nodeClass, nodePool, pdb } from '../support/manifests.ts';
import { idOf, karpenterWorld } from './support.ts';

const EAGER = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };
const READS = /^(kube\.(get|list|watch)|fleet\.(describe|list).*|account\.(describe|find|get|list).*)$/;

test('in shadow mode no function writes to the cluster, EC2 or IAM', async () => {
  const world = await karpenterWorld(['a', 'b', 'c'], { replicas: 2, disruption: EAGER });
  const [functions, writes] = [new Set(), new Set()];
  world.gate.intercept(({ functionName, operation }) => {
    functions.add(functionName);
    if (/^(kube|fleet|account)\./.test(operation) && !READS.test(operation)) writes.add(`${functionName} ${operation}`);
  });
  // Things to launch, to refuse, to lint, to resolve, to drain and to release.
  world.apply(
    deployment('big', { cpu: '3' }),
    deployment('impossible', { cpu: '900' }),
    pdb('big', { maxUnavailable: 0 }),
  );
  world.apply(nodeClass({ name: 'new' }), nodePool({ name: 'broken', nodeClass: 'absent' }));
  world.interrupt(idOf('a'));
  world.delete('Node', 'b');
  await world.runFor('31m');
  expect([...functions].sort()).toEqual(['disrupt', 'interruption', 'lifecycle', 'provision', 'relay', 'sweep']);
  expect([...writes]).toEqual([]);
});

test('the report prices both fleets, and lists each intention once', async () => {
  const world = await karpenterWorld(['a', 'b', 'c'], { replicas: 2, disruption: EAGER });
  await world.runFor('5m');
  world.apply(deployment('big', { cpu: '3' }));
  await world.runFor('5m');
  const report = await shadowReport(world.context, DAY_MS);
  expect(report.total).toEqual({ real: { nodes: 3, costPerHour: 0.288 }, tenon: { nodes: 1, costPerHour: 0.096 } });
  expect(report.intentions.filter(({ event }) => event === 'WouldLaunch')).toHaveLength(1);
  const text = shadowText(report).join('\n');
  expect(text).toMatch(/default +3 +\$0.288\/h +1 +\$0.096\/h +-67%/);
  expect(text).toMatch(/- remove +default .*Underutilized.*\+ launch +default +m5.xlarge/s);
  expect((await shadowReport(world.context, 60_000)).intentions).toEqual([]);
});
