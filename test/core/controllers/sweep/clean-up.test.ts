import { expect, test } from 'vitest';
import { cleanUpLaunchResources } from '../../../../core/controllers/sweep/clean-up.ts';
import { profilePath } from '../../../../core/providers/node-class/profiles.ts';
import { scriptedAccount } from '../../decide/launch/account.ts';
import { classObject, settingsWith } from '../../decide/launch/fixtures.ts';

const OURS = { 'eks:eks-cluster-name': 'shop', 'tenon.sh/deployment': 'd-1' };
const IN_USE = { templatesInUse: new Set(['tenon.sh/named']), profilesInUse: new Set(['named']) };
const addProfile = ({ profiles, settings }, name, more) =>
  profiles.set(name, { name, path: profilePath(settings), createdAt: 0, ...more });

test("only this deployment's old, unused templates go, and one failure stops no other", async () => {
  const { context, templates, clock, fleet } = scriptedAccount();
  const add = (name, more) => templates.set(name, { name, tags: OURS, createdAt: 0, ...more });
  add('tenon.sh/stuck');
  add('tenon.sh/named');
  add('tenon.sh/young', { createdAt: clock.now() - 59 * 60_000 });
  add('tenon.sh/theirs', { tags: { ...OURS, 'tenon.sh/deployment': 'd-2' } });
  add('copied-with-our-tags');
  const kept = [...templates.keys()];
  add('tenon.sh/unused');
  fleet.deleteLaunchTemplate.mockRejectedValueOnce(new Error('throttled'));
  await cleanUpLaunchResources(context, IN_USE);
  expect([...templates.keys()]).toEqual(kept);
});

test('a profile stays while a class, a claim or an instance has it', async () => {
  const world = scriptedAccount([classObject()]);
  await world.refresh();
  await world.clock.runFor(2 * 3_600_000);
  addProfile(world, 'named');
  addProfile(world, 'attached');
  addProfile(world, 'young', { createdAt: world.clock.now() });
  addProfile(world, 'theirs', { path: profilePath(settingsWith({ DEPLOYMENT_ID: 'd-2' })) });
  const kept = [...world.profiles.keys()];
  addProfile(world, 'unused');
  world.fleet.listInstances.mockResolvedValue([
    { state: 'running', instanceProfile: 'attached' },
    { state: 'terminated', instanceProfile: 'unused' },
  ]);
  await cleanUpLaunchResources(world.context, IN_USE);
  expect([...world.profiles.keys()]).toEqual(kept);
});

test('no profile goes while the instances cannot be listed', async () => {
  const world = scriptedAccount();
  addProfile(world, 'unused');
  world.fleet.listInstances.mockRejectedValue(new Error('throttled'));
  await cleanUpLaunchResources(world.context, IN_USE);
  expect(world.profiles.size).toBe(1);
});

test('IAM is not called from an isolated VPC', async () => {
  const { context, account } = scriptedAccount([], { ISOLATED_VPC: 'true' });
  await cleanUpLaunchResources(context, IN_USE);
  expect(account.listInstanceProfiles).not.toHaveBeenCalled();
});
