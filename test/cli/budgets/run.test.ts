import { expect, test } from 'vitest';
import { weekFrom } from '../../../cli/budgets/calendar.ts';
import { periodsOf } from '../../../cli/budgets/week.ts';
import { readNodePool } from '../../../core/apis/manifests/node-pool.ts';
import { nodePool } from '../../scenarios/support/manifests.ts';
import { tenon } from '../command.ts';
import { servedCluster } from '../served-cluster.ts';

const HOUR = 3_600_000;
const nightly = { nodes: '2', schedule: '0 22 * * *', duration: '4h', reasons: ['Drifted'] };

function firstDay(options) {
  const periods = periodsOf(readNodePool(nodePool(options)).value, 42, 0, 24 * HOUR);
  return periods.map(({ from, to, caps }) => `${from / HOUR}-${to / HOUR} ${caps.join(' ')}`);
}

test.each([
  ['the default rounds up', {}, ['0-24 5 5 5']],
  [
    'a lone window leaves the rest unlimited',
    { disruption: { budgets: [nightly] } },
    ['0-2 unlimited unlimited 2', '2-22 unlimited unlimited unlimited', '22-24 unlimited unlimited 2'],
  ],
  ['an overruled window changes nothing', { disruption: { budgets: [nightly, { nodes: '1' }] } }, ['0-24 1 1 1']],
  ['WhenEmpty rules a reason out', { disruption: { consolidationPolicy: 'WhenEmpty' } }, ['0-24 off 5 5']],
  ['Never rules two out', { disruption: { consolidateAfter: 'Never' } }, ['0-24 off off 5']],
])('%s', (_, options, want) => {
  expect(firstDay(options)).toEqual(want);
});

test.each([
  ['2027-03-25', 'Europe/Berlin', '2027-03-24T23:00:00Z', 167],
  ['2027-12-28', 'Pacific/Kiritimati', '2027-12-27T10:00:00Z', 168],
  ['2028-02-29', 'America/Los_Angeles', '2028-02-29T08:00:00Z', 168],
])('the week from %s in %s', (date, zone, start, hours) => {
  expect(weekFrom(date, zone)).toEqual({ start: Date.parse(start), end: Date.parse(start) + hours * HOUR });
});

test("a cluster's pool is sized by its initialized nodes", async () => {
  const nodes = ['true', 'true', undefined].map((initialized, index) => ({
    metadata: {
      name: `n${index}`,
      labels: { 'karpenter.sh/nodepool': 'default', 'karpenter.sh/initialized': initialized },
    },
  }));
  const { env } = await servedCluster({
    nodepools: [nodePool({ disruption: { budgets: [{ nodes: '100%' }] } })],
    nodes,
  });
  const { stdout } = await tenon(['budgets', '--context', 'test', '--from', '2027-01-04', '-o', 'json'], { env });
  const period = {
    from: '2027-01-04T00:00:00Z',
    to: '2027-01-11T00:00:00Z',
    allowed: { Underutilized: 2, Empty: 2, Drifted: 2 },
  };
  expect(JSON.parse(stdout).pools).toEqual([
    { name: 'default', nodes: 2, nodesAssumed: false, timeZone: 'UTC', complete: true, periods: [period] },
  ]);
});

test.each([
  [['--time-zone', 'Europe/Berln'], 'did you mean "Europe/Berlin"'],
  [['--time-zone', 'new york'], 'did you mean "America/New_York"'],
  [['--from', '2027-02-30'], 'is not a date'],
  [['defalt'], 'did you mean "default"'],
])('%j is refused', async (flags, says) => {
  const result = await tenon(['budgets', '-f', '-', ...flags], { input: JSON.stringify(nodePool()) });
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(says) });
});
