import { expect, test } from 'vitest';
import { prepareLaunch } from '../../../../core/decide/launch/prepare.ts';
import { ensureTemplates } from '../../../../core/providers/templates/templates.ts';
import { scriptedAccount } from '../../decide/launch/account.ts';
import { order } from '../../decide/launch/fixtures.ts';

const { templates: WANTED } = prepareLaunch(order());
const callsTo = (fleet) => [fleet.listLaunchTemplates.mock.calls.length, fleet.createLaunchTemplate.mock.calls.length];

test('launches side by side share one list and one creation of each template, and later ones need no call', async () => {
  const { context, fleet, templates } = scriptedAccount();
  await Promise.all([1, 2, 3].map(() => ensureTemplates(context, WANTED)));
  await ensureTemplates(context, WANTED);
  expect([...templates.keys()]).toEqual(WANTED.map(({ name }) => name));
  expect(callsTo(fleet)).toEqual([1, 2]);
});

test('a cold function creates none that exist, and trusts them until clean-up could take them', async () => {
  const { context, fleet, clock, templates } = scriptedAccount();
  await ensureTemplates({ ...context }, WANTED);
  await ensureTemplates(context, WANTED);
  await clock.runFor(59 * 60_000);
  await ensureTemplates(context, WANTED);
  expect(callsTo(fleet)).toEqual([2, 2]);
  await clock.runFor(60_000);
  templates.clear();
  await ensureTemplates(context, WANTED);
  expect(templates.size).toBe(2);
});

test('a recheck believes neither memory nor the list', async () => {
  const { context, fleet } = scriptedAccount();
  await ensureTemplates(context, WANTED);
  await ensureTemplates(context, WANTED, { recheck: true });
  expect(callsTo(fleet)).toEqual([1, 4]);
});

test('a failed list stops no launch, and a failed creation is thrown and not remembered', async () => {
  const { context, fleet, templates } = scriptedAccount();
  fleet.listLaunchTemplates.mockRejectedValue(new Error('throttled'));
  fleet.createLaunchTemplate.mockRejectedValueOnce(new Error('denied'));
  await expect(ensureTemplates(context, WANTED)).rejects.toThrow('denied');
  await ensureTemplates(context, WANTED);
  expect(templates.size).toBe(2);
});
