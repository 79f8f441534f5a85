import { describe, expect, test } from 'vitest';
import { readNodePool } from '../../../../core/apis/manifests/node-pool.ts';
import { formatPath } from '../../../../core/apis/manifests/reading.ts';
import { budgetWarnings } from '../../../../core/decide/disruption/budget-warnings.ts';
import { allowedDisruptions, nextBudgetChange, UNLIMITED } from '../../../../core/decide/disruption/budgets.ts';
import { rawPool, valueIn } from '../../apis/manifests/samples.ts';

const DAYS = { Mon: '05', Wed: '07', Fri: '09', Sat: '10' };
const at = (time) => Date.parse(`2026-01-${DAYS[time.slice(0, 3)]}T${time.slice(4)}Z`);
const poolOf = (budgets, annotations = {}) =>
  valueIn(readNodePool({ ...rawPool(`disruption: {budgets: [${budgets}]}`), metadata: { name: 'a', annotations } }));
const scheduled = (nodes, schedule, duration, more = '') =>
  `{nodes: ${nodes}, schedule: "${schedule}", duration: ${duration}, ${more}}`;
const ask = (pool, time, reason = 'Drifted') =>
  allowedDisruptions({ pool, reason, total: 10, consuming: 0, now: at(time) });

const TEN = '{nodes: 10%}';
const MIXED = `{nodes: 20%, reasons: [Empty, Drifted]}, {nodes: 5}, ${scheduled(0, '@daily', '10m', 'reasons: [Underutilized]')}`;
const OFFICE = `${TEN}, ${scheduled(0, '0 9 * * mon-fri', '8h')}`;
const NIGHT = `${TEN}, ${scheduled(0, '0 22 * * *', '4h')}`;
const SATURDAY = scheduled('20%', '0 3 * * sat', '2h');
const ONLY = { 'tenon.sh/disrupt-only-in-windows': 'true' };

test.each([
  [TEN, 0, 0, 'Empty', 'Wed 12:00', 0],
  [TEN, 1, 0, 'Empty', 'Wed 12:00', 1],
  [TEN, 10, 0, 'Empty', 'Wed 12:00', 1],
  [TEN, 11, 0, 'Empty', 'Wed 12:00', 2],
  ['{nodes: 7%}', 100, 0, 'Empty', 'Wed 12:00', 7],
  ['{nodes: 0%}', 50, 0, 'Empty', 'Wed 12:00', 0],
  ['{nodes: 0}', 50, 0, 'Empty', 'Wed 12:00', 0],
  [TEN, 30, 3, 'Empty', 'Wed 12:00', 0],
  [TEN, 10, 3, 'Empty', 'Wed 12:00', 0],
  ['{nodes: 5}', 20, 1, 'Empty', 'Wed 12:00', 4],
  ['{nodes: 50%}', 6, 0, 'Empty', 'Wed 12:00', 3],
  ['{nodes: 2, reasons: [Drifted]}', 10, 1, 'Drifted', 'Wed 12:00', 1],
  ['{nodes: 2, reasons: [Drifted]}', 10, 0, 'Empty', 'Wed 12:00', UNLIMITED],
  ['{nodes: 0, reasons: []}', 10, 0, 'Empty', 'Wed 12:00', UNLIMITED],
  ['', 10, 0, 'Empty', 'Wed 12:00', UNLIMITED],
  [MIXED, 19, 0, 'Empty', 'Wed 00:05', 4],
  [MIXED, 30, 0, 'Drifted', 'Wed 12:00', 5],
  [MIXED, 19, 0, 'Underutilized', 'Wed 00:00:00', 0],
  [MIXED, 19, 0, 'Underutilized', 'Wed 00:09:59.999', 0],
  [MIXED, 19, 0, 'Underutilized', 'Wed 00:10:00', 5],
  [OFFICE, 25, 0, 'Empty', 'Fri 08:59:59.999', 3],
  [OFFICE, 25, 0, 'Empty', 'Fri 16:59', 0],
  [OFFICE, 25, 0, 'Empty', 'Fri 17:00', 3],
  [OFFICE, 25, 0, 'Empty', 'Sat 10:00', 3],
  [NIGHT, 25, 0, 'Empty', 'Wed 01:59', 0],
  [NIGHT, 25, 0, 'Empty', 'Wed 02:00', 3],
  [`{nodes: 100%}, ${scheduled(1, '0 0 * * 7', '1h', 'reasons: [Drifted]')}`, 10, 0, 'Empty', 'Wed 12:00', 0],
  [scheduled(0, '0 0 30 2 *', '1h'), 10, 0, 'Empty', 'Wed 12:00', 0],
  [scheduled(0, '@daily', '2000000h'), 10, 0, 'Empty', 'Wed 12:00', 0],
  [scheduled(5, 'on sundays', '1h'), 10, 0, 'Empty', 'Wed 12:00', 0],
  [SATURDAY, 10, 0, 'Drifted', 'Wed 12:00', UNLIMITED],
  [`${scheduled(6, '0 3 * * sat', '2h')}, {nodes: 1}`, 10, 0, 'Drifted', 'Sat 04:00', 1],
])('[%s] with %i nodes, %i consuming, %s on %s allows %i', (budgets, total, consuming, reason, time, allowed) => {
  expect(allowedDisruptions({ pool: poolOf(budgets), reason, total, consuming, now: at(time) }).allowed).toBe(allowed);
});

test('the answer names the budget that binds, and when it ends', () => {
  expect(ask(poolOf(OFFICE), 'Fri 10:00').because).toBe(
    'spec.disruption.budgets[1] (nodes: 0, for 8h from "0 9 * * mon-fri" UTC) allows 0 of 10 nodes for Drifted until 2026-01-09T17:00:00Z',
  );
  expect(ask(poolOf(SATURDAY), 'Wed 10:00').because).toBe('no budget limits Drifted until 2026-01-10T03:00:00Z');
  expect(ask(poolOf(scheduled(1, '0 0 * * 7', '1h')), 'Wed 10:00').because).toContain('"7" is not a day of the week');
});

describe('annotations', () => {
  test('schedules follow the time zone', () => {
    const pool = poolOf(OFFICE, { 'tenon.sh/budget-time-zone': 'America/New_York' });
    const times = ['Fri 13:59', 'Fri 14:00', 'Fri 21:59', 'Fri 22:00'];
    expect(times.map((time) => ask(pool, time).allowed)).toEqual([1, 0, 0, 1]);
  });

  test('only a scheduled budget above 0, for that reason, opens a window', () => {
    expect(['Wed 12:00', 'Sat 03:00', 'Sat 05:00'].map((time) => ask(poolOf(SATURDAY, ONLY), time).allowed)).toEqual([
      0, 2, 0,
    ]);
    expect(ask(poolOf(SATURDAY, ONLY), 'Wed 12:00').because).toContain('the next opens at 2026-01-10T03:00:00Z');
    expect(ask(poolOf(`${SATURDAY}, {nodes: 1}`, ONLY), 'Sat 04:00').allowed).toBe(1);
    for (const budgets of [TEN, scheduled(5, '0 0 30 2 *', '1h'), scheduled(5, '@daily', '24h', 'reasons: [Empty]')]) {
      expect(ask(poolOf(budgets, ONLY), 'Sat 04:00').allowed).toBe(0);
    }
  });

  test.each([
    ['tenon.sh/budget-time-zone', 'Europe/Atlantis'],
    ['tenon.sh/budget-time-zone', 'BST'],
    ['tenon.sh/budget-time-zone', ''],
    ['tenon.sh/disrupt-only-in-windows', 'yes'],
  ])('%s: "%s" permits nothing', (key, value) => {
    const pool = poolOf(OFFICE, { [key]: value });
    expect(ask(pool, 'Sat 12:00')).toMatchObject({ allowed: 0, cap: 0, because: expect.stringContaining(key) });
    expect(budgetWarnings(pool)).toMatchObject([{ rule: 'budget-unreadable', path: ['metadata', 'annotations', key] }]);
  });
});

test.each([
  [OFFICE, 'Fri 08:00', 'Fri 09:00'],
  [OFFICE, 'Fri 09:00', 'Fri 17:00'],
  [`${OFFICE}, ${SATURDAY}`, 'Fri 17:00', 'Sat 03:00'],
  [scheduled(0, '0 9-16 * * *', '1h'), 'Mon 09:30', 'Mon 17:00'],
  [scheduled(0, '* * * * *', '1m'), 'Mon 09:00', 'Mon 10:05'],
  [scheduled(0, '@daily', '0m'), 'Mon 09:00', undefined],
  [scheduled(0, '0 0 30 2 *', '1h'), 'Mon 09:00', undefined],
  [TEN, 'Mon 09:00', undefined],
])('[%s] on %s needs another look on %s', (budgets, time, next) => {
  expect(nextBudgetChange(poolOf(budgets), at(time))).toBe(next && at(next));
});

test.each([
  [TEN, {}, []],
  [MIXED, {}, []],
  [OFFICE, {}, []],
  [`{nodes: 20%}, ${scheduled(5, '@daily', '1h')}`, {}, []],
  [`${scheduled(6, '0 22 * * *', '8h')}, ${scheduled(1, '0 6 * * *', '16h')}`, {}, []],
  [
    `${scheduled(6, '0 22 * * *', '8h')}, ${scheduled(1, '0 6 * * 1-5', '16h')}`,
    {},
    ['unlimited-outside-window [0].schedule'],
  ],
  [SATURDAY, {}, ['unlimited-outside-window [0].schedule']],
  [`{nodes: 20%, reasons: [Empty]}, ${SATURDAY}`, {}, ['unlimited-outside-window [1].schedule']],
  [SATURDAY, ONLY, []],
  [`${TEN}, ${SATURDAY}`, ONLY, []],
  [`{nodes: 0}, ${SATURDAY}`, ONLY, ['never-applies [1].nodes']],
  [TEN, ONLY, ['no-window metadata.annotations["tenon.sh/disrupt-only-in-windows"]']],
  [`${scheduled(6, '0 3 * * sat', '2h')}, {nodes: 1}`, {}, ['never-applies [0].nodes']],
  [`${TEN}, {nodes: 100%, reasons: [Empty]}`, {}, ['never-applies [1].nodes']],
  [`${TEN}, ${scheduled(0, '@daily', '0m')}`, {}, ['never-applies [1].duration']],
  [scheduled(0, '0 0 30 2 *', '1h'), {}, ['never-fires [0].schedule']],
  ['{nodes: 0, reasons: []}', {}, ['no-reasons [0].reasons']],
  [scheduled(0, '0 0 * * 7', '1h'), {}, ['unreadable [0].schedule']],
])('warnings for [%s] %j are %j', (budgets, annotations, want) => {
  const found = budgetWarnings(poolOf(budgets, annotations)).map(({ rule, path }) => `${rule} ${formatPath(path)}`);
  expect(found.map((text) => text.replace('budget-', '').replace('spec.disruption.budgets', ''))).toEqual(want);
});
