import assert from 'node:assert/strict';
import { sendNotice } from '../aws/instances.ts';
import { deployment, generalPool, requirement } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectReadyClaims, expectRunning, expectWholeStories } from '../steps.ts';

export default {
  summary: 'a spot warning travels through EventBridge, and the pods move to a new instance',
  async run(lab) {
    await lab.apply(generalPool([requirement('karpenter.sh/capacity-type', 'spot')]));
    await lab.apply(deployment('web', 1, { cpu: '1' }));
    await expectRunning(lab, 1);
    const interrupted = await expectReadyClaims(lab);

    const id = (await lab.runningInstances())[0]?.InstanceId ?? '';
    await sendNotice(lab.aws, 'EC2 Spot Instance Interruption Warning', id, { 'instance-action': 'terminate' });
    await lab.until(`${id} is terminated`, async () =>
      assert.ok(
        (await lab.runningInstances()).every(({ InstanceId }) => InstanceId !== id),
        'it still runs',
      ),
    );
    assert.equal((await expectReadyClaims(lab)).length, 1);
    await expectRunning(lab, 1);
    await expectWholeStories(lab, interrupted);
  },
} satisfies Scenario;
