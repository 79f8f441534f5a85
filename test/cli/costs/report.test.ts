import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { fixFor } from '../../../cli/costs/fixes.ts';
import { costReportPage } from '../../../cli/costs/page.ts';
import { formatMoney } from '../../../core/base/money.ts';
import { formatTime } from '../../../core/base/time.ts';
import { karpenterWorld } from '../../scenarios/ownership/support.ts';
import { bufferOf, GATE_ON } from '../../scenarios/support/buffers.ts';
import { DO_NOT_DISRUPT, deployment, node, nodePool, pod } from '../../scenarios/support/manifests.ts';
import { startWorld } from '../../scenarios/support/world.ts';
import { deployedAs } from '../deployed.ts';
import { folderWith } from '../files.ts';
import { runTenon } from '../in-process.ts';
import { hasChromium, openPage } from '../report/browser.ts';

const HOSTILE = '=<img src=x onerror="document.title=1">\x1b[2J';
const tenon = (words) => runTenon(words.split(' '));
const json = async (words) => JSON.parse((await tenon(`${words} -o json`)).stdout);
const sum = (items, field = 'cost') => items.reduce((total, item) => total + item[field], 0);

/** A protected pod holds a large node throughout. After 20 minutes a Deployment shrinks, and frees a node. */
async function lived(options) {
  const objects = [
    nodePool({ types: ['m5.large', 'm5.2xlarge'] }),
    node('held', { type: 'm5.2xlarge' }),
    pod('db', { node: 'held', namespace: 'data', cpu: '500m', annotations: DO_NOT_DISRUPT, labels: { team: HOSTILE } }),
    deployment('web', { namespace: 'shop', replicas: 5, cpu: '1500m', labels: { team: 'sales' } }),
  ];
  const world = await startWorld(objects, options);
  await world.runFor('20m');
  world.scale('shop/web', 0);
  await world.runFor('43m');
  deployedAs(world);
  return world;
}

test("the report has the machines' cost, its spenders, what the move saved and what the blocker cost", async () => {
  const world = await lived();
  const report = await json('report --since 7d');
  const { since, until, bill, prices } = report;
  const unrecordedHours = (world.clock.now() - Date.parse(until)) / 3_600_000;
  expect([since, unrecordedHours < 0.1, report.gaps]).toEqual(['2027-01-06T12:00:00Z', true, []]);
  expect(prices.instances + 0.384 * unrecordedHours).toBeCloseTo(world.machines.cost(), 2);
  expect(bill.total).toBeCloseTo(prices.instances + prices.charges, 5);
  expect(report.namespaces.map(({ name }) => name)).toEqual(['shop', 'data']);
  expect(report.workloads[0]).toMatchObject({ namespace: 'shop', kind: 'Deployment', name: 'web' });
  expect(report.labels[0].values.map(({ name }) => name)).toEqual(['sales', HOSTILE]);
  expect(sum(report.periods, 'total')).toBeCloseTo(bill.total, 3);

  // Both lasted for about 40 minutes: an m5.large was saved, and an m5.2xlarge did the work of one.
  expect(report.moves).toMatchObject([{ reason: 'Empty', moves: 1, saved: expect.closeTo((0.096 * 40) / 60, 2) }]);
  expect(report.blockers.heldBy[0]).toMatchObject({
    reason: 'DoNotDisrupt',
    node: 'held',
    cost: expect.closeTo((0.288 * 40) / 60, 1),
    fix: expect.stringContaining('Remove `karpenter.sh/do-not-disrupt`'),
  });
});

test('under commitments the bill and its unused part are what the account pays, or it says why not', async () => {
  const world = await lived({ commitments: [{ kind: 'ComputeSavingsPlan', dollarsPerHour: 0.4, discount: 0.25 }] });
  const { total, unused, committed } = world.summary();
  const until = formatTime(world.clock.now());
  await world.runFor('6m');
  const { bill, commitments, moves } = await json(`report --until ${until}`);
  expect([bill.total, bill.unusedCommitments]).toEqual([expect.closeTo(total, 3), expect.closeTo(unused, 2)]);
  expect(commitments[0].used).toBeCloseTo(committed - unused, 2);
  expect(sum(moves, 'saved')).toBeLessThan(0.005);
  expect((await tenon('report -o html')).stdout).toMatch(/Commitments used.*<td class="words">Compute Savings Plan/s);

  for (const key of world.bucket.objects.keys()) if (key.includes('commitments')) world.bucket.objects.delete(key);
  deployedAs(world);
  const warnings = expect.arrayContaining([expect.stringContaining('commitments cannot be read')]);
  expect(await json('report')).toMatchObject({ warnings, moves: [] });
});

test('a lost part of the history is a gap: its cost stays in the bill, and it saves nothing', async () => {
  const world = await lived();
  const before = await json('report');
  const keys = [...world.bucket.objects.keys()].filter((key) => /^history\/.*changes/.test(key));
  for (const key of keys.slice(3)) world.bucket.objects.delete(key);
  const after = await json(`report --until ${before.until}`);
  expect(after.gaps).toEqual([{ since: expect.stringMatching(/T12:1/), until: before.until }]);
  expect(after.warnings).toContainEqual(expect.stringContaining('There is no history for'));
  expect(after.bill.total).toBeCloseTo(before.bill.total, 3);
  expect(after.bill.noHistory).toBeGreaterThan(0.25);
  expect([sum(after.moves, 'saved'), sum(after.blockers.heldBy) < 0.01]).toEqual([0, true]);
});

test("in shadow mode it has the cost of Karpenter's nodes", async () => {
  const world = await karpenterWorld(['a', 'b']);
  await world.runFor('12m');
  deployedAs(world);
  const { since, until, prices, warnings } = await json('report');
  const hours = (Date.parse(until) - Date.parse(since)) / 3_600_000;
  expect(prices.instances / hours).toBeCloseTo(world.machines.costPerHour(), 2);
  expect(warnings).toContainEqual(expect.stringContaining('shadow mode'));
  expect((await tenon('audit --cost')).stdout).toMatch(/^The whole bill, per namespace: \$0\.0[1-9]/);
});

test('headroom is idle cost, and is told apart', async () => {
  const size = { cpu: '900m', memory: '1Gi' };
  const world = await startWorld([deployment('web', size), bufferOf('spare', 3, size)], GATE_ON);
  await world.runFor('32m');
  deployedAs(world);
  const { bill, headroom, workloads } = await json('report');
  expect(workloads.map(({ name }) => name)).toEqual(['web']);
  expect(headroom / bill.workloads).toBeCloseTo(3, 0);
  expect(headroom).toBeLessThan(bill.idle);
});

test('audit --cost divides the same bill, in each format, and its pools stay as they were', async () => {
  const world = await lived();
  const report = await json('report');
  const span = `--since ${report.since} --until ${report.until}`;
  const { rows, bill } = await json(`audit --cost ${span}`);
  expect(rows).toMatchObject([{ nodePool: 'default', cost: expect.closeTo(report.prices.instances, 3) }]);
  expect(bill.rows.map(({ name }) => name)).toEqual(['shop', 'data', '__idle__']);
  expect(sum(bill.rows)).toBeCloseTo(report.bill.total, 3);

  const hourly = (await json('audit --cost --per workload --by hour')).bill;
  expect(new Set(hourly.rows.map(({ since }) => since.slice(11, 16)))).toEqual(new Set(['12:00', '13:00']));
  expect([sum(hourly.rows), hourly.rows.at(-1).name]).toEqual([
    expect.closeTo(hourly.total.total, 5),
    '__no_history__',
  ]);
  expect((await json('audit --cost --pool other')).bill.rows).toEqual([]);

  const csv = (await tenon('audit --cost --per label:team -o csv')).stdout;
  expect(csv).toMatch(/^since,until,namespace,kind,name,cpu,memory,gpu,cost\n.*,sales,.*\n.*,"'=<img/);
  const text = (await tenon('audit --cost --per label:team')).stdout;
  expect(text).toMatch(/^Estimated cost from .*SPOT SAVING.*TEAM.*sales.*\(idle\)/s);
  expect(csv + text).not.toContain('\x1b');

  vi.spyOn(world.context.bucket, 'list').mockRejectedValue(new Error('Access Denied'));
  expect(await tenon('audit --cost')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('SPOT SAVING'),
    stderr: expect.stringMatching(/left out.*Access Denied/s),
  });
  expect((await tenon('audit --cost --per namespace')).status).toBe(1);
});

test('bad input is refused with a fix, and a time with nothing in it is said to be so', async () => {
  deployedAs(await startWorld());
  const refusals = {
    'report --since soon': 'write how long ago',
    'report --since now': 'is not in the past',
    'report --label team=a': 'give the key alone',
    'report pools.yaml': 'name of an HTML file',
    'report /no/such/folder/page.html': 'cannot write',
    'audit --per namespace': 'add --cost',
    'audit --cost --per team': 'label:team',
    'audit --cost --per label:': 'is not the key of a label',
  };
  for (const [words, fix] of Object.entries(refusals)) {
    expect(await tenon(words), words).toMatchObject({ status: 2, stderr: expect.stringContaining(fix) });
  }
  const { stdout } = await tenon('report -o html');
  expect([stdout.includes('Nothing is known of this time'), stdout.includes('$0')]).toEqual([true, false]);
  expect(existsSync('tenon-report.html')).toBe(false);
});

test('every reason for which a node stays has a fix', () => {
  // These say why a node goes, or why a move that had started was stopped.
  const others =
    /^(Empty|Expired|Rebalance|Replicas|Underutilized|\w*Drifted|InstanceTypeNotFound|NotEmpty|DrainPaused|ConsistencyCheckFailed)$/;
  const sources = ['disruption', 'disruption-methods', 'consolidation'].flatMap((folder) =>
    readdirSync(`core/decide/${folder}`).map((name) => readFileSync(`core/decide/${folder}/${name}`, 'utf8')),
  );
  const reasons = [...sources.join().matchAll(/reason(?::| =) '(\w+)'/g)].map(([, reason]) => reason);
  expect(reasons).toContain('PodDisruptionBudget');
  expect(reasons.filter((reason) => !others.test(reason) && fixFor(reason) === fixFor('Unheard'))).toEqual([]);
});

test.skipIf(!hasChromium)('in Chromium the page has every part, fits a phone, and keeps names as text', async () => {
  await lived();
  const file = join(folderWith({}), 'page.html');
  const report = await json(`report ${file}`);
  const { page, seen } = await openPage(file);
  expect(seen).toEqual([pathToFileURL(file).href]);
  expect(await page.locator('dd').first().textContent()).toContain(formatMoney(report.bill.total));
  expect(await page.locator('#time .column').count()).toBe(report.periods.length);
  expect(await page.locator('#spenders').textContent()).toContain('=<img src=x onerror="document.title=1">');
  expect(await page.locator('#moves').textContent()).toContain('Empty nodes deleted');
  expect(await page.locator('#blockers tbody tr').first().textContent()).toMatch(/DoNotDisrupt.*data\/db.*Fix: Remove/);
  await page.setViewportSize({ width: 360, height: 800 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);

  const isText = (key, value) => typeof value === 'string' && !['since', 'until'].includes(key);
  const hostile = JSON.parse(JSON.stringify(report), (key, value) => (isText(key, value) ? HOSTILE : value));
  await page.setContent(costReportPage(hostile));
  expect([await page.locator('img').count(), await page.title()]).toEqual([0, expect.stringContaining('<img')]);
});
