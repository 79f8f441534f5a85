import assert from 'node:assert/strict';
import { deployment, generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectRunning } from '../steps.ts';

export default {
  summary: 'the relay hands over to itself, and the tick revives it after a crash',
  beforeInstall: async (lab) => lab.parts.runtime.timeouts.set('relay', 75),
  // Until a tick starts another relay.
  expectedWarnings: [/^the snapshot is stale/],
  async run(lab) {
    const { gateway, runtime } = lab.parts;
    await lab.apply(generalPool());
    await lab.until('the relay invokes its successor', () =>
      assert.ok(
        gateway.calls.some(({ action }) => action === 'lambda:InvokeFunction'),
        'it has not',
      ),
    );
    await lab.apply(deployment('before', 1, { cpu: '1' }));
    await expectRunning(lab, 1);

    runtime.kill('relay');
    lab.say('the relay is killed');
    await lab.apply(deployment('after', 1, { cpu: '8' }));
    await expectRunning(lab, 2);
  },
} satisfies Scenario;
