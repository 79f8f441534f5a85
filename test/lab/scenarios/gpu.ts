import assert from 'node:assert/strict';
import { daemonSet, deployment, generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectReadyClaims, expectRunning, isReady } from '../steps.ts';

export default {
  summary: 'a GPU node is not Ready until a device plugin runs, and no second one is bought meanwhile',
  async run(lab) {
    await lab.apply(generalPool());
    await lab.apply(deployment('train', 1, { cpu: '1', 'nvidia.com/gpu': '1' }));
    await lab.until('the claim waits for its GPU', async () =>
      assert.match(JSON.stringify(await lab.list('NodeClaim')), /ResourceNotRegistered/),
    );
    assert.deepEqual((await lab.list('NodeClaim')).map(isReady), [false]);

    await lab.apply(daemonSet('nvidia-device-plugin'));
    await expectRunning(lab, 1, 'app=train');
    assert.equal((await expectReadyClaims(lab)).length, 1);
  },
} satisfies Scenario;
