import assert from 'node:assert/strict';
import { FUNCTION_NAMES } from '../../../infra/stack/names.ts';
import { listInstances } from '../aws/instances.ts';
import type { Lab } from '../lab.ts';
import { deployment, generalPool, requirement } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { duringNextLaunch, expectReadyClaims, expectRunning, expectWholeStories } from '../steps.ts';

/** A dead relay's lease, the tick, and a message's visibility timeout. */
const RECOVERY_MS = 240_000;

function killEverything(lab: Lab, when: string): void {
  for (const name of FUNCTION_NAMES) lab.parts.runtime.kill(name);
  lab.say(`the relay and every worker are killed ${when}`);
}

export default {
  summary: 'every function is killed during a scale-up and during a drain, and nothing is lost or launched twice',
  // Until a tick starts another relay.
  expectedWarnings: [/^the snapshot is stale/],
  async run(lab) {
    duringNextLaunch(lab, () => killEverything(lab, 'with a launch on the way to EC2'));
    await lab.apply(generalPool([requirement('node.kubernetes.io/instance-type', 'm5.large')]));
    // moto ignores a template's security groups, so an instance that is found by its tag seems to have drifted.
    await lab.patchSpec('nodepool/general', { disruption: { budgets: [{ nodes: '0' }] } });
    await lab.apply(deployment('web', 2, { cpu: '1500m' }));
    await lab.until('2 pods are running', async () => assert.equal((await lab.runningPods()).length, 2), RECOVERY_MS);
    const [drained = ''] = await expectReadyClaims(lab);
    assert.equal((await listInstances(lab.aws)).length, 2);

    await lab.kubectl('create', 'pdb', 'web', '--selector=app=web', '--min-available=2');
    await lab.kubectl('delete', `nodeclaim/${drained}`, '--wait=false');
    await lab.until('the drain waits for the PDB', async () =>
      assert.match(await lab.kubectl('get', 'events', '--field-selector=reason=FailedDraining'), /disruption budget/),
    );
    killEverything(lab, 'in mid-drain');
    await lab.kubectl('delete', 'pdb/web');
    const isGone = async () =>
      assert.ok(
        (await lab.list('NodeClaim')).every(({ metadata }) => metadata.name !== drained),
        'it is still there',
      );
    await lab.until(`${drained} is gone`, isGone, RECOVERY_MS);
    await expectRunning(lab, 2);
    assert.equal((await expectReadyClaims(lab)).length, 2);
    assert.equal((await listInstances(lab.aws)).length, 3);
    await expectWholeStories(lab, [drained]);
  },
} satisfies Scenario;
