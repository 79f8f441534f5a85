import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { DisableRuleCommand } from '@aws-sdk/client-eventbridge';
import { generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { createSpotRole } from '../steps.ts';

export default {
  summary: 'tenon doctor passes a healthy deployment, and names what is then broken',
  async run(lab) {
    await createSpotRole(lab);
    await lab.apply(generalPool());
    await lab.kubectl('wait', '--for=condition=Ready', 'nodepool/general', '--timeout=120s');
    const doctor = () =>
      lab.tenon('doctor').then(
        (stdout) => ({ code: 0, stdout }),
        (error: { code: number; stdout: string }) => error,
      );

    const healthy = await doctor();
    lab.say(healthy.stdout);
    assert.equal(healthy.code, 0);
    assert.deepEqual(healthy.stdout.match(/^warn.*/gm), ['warn  Alarm notifications']);
    assert.match(readFileSync(lab.parts.supervisor.path('relay.log'), 'utf8'), /"relay_memory_utilization_percent":\d/);

    await lab.kubectl('delete', 'validatingadmissionpolicybinding', 'tenon-pod-patches');
    await lab.aws.events.send(new DisableRuleCommand({ Name: 'statechangerule' }));
    const broken = await doctor();
    lab.say(broken.stdout);
    assert.equal(broken.code, 1);
    assert.deepEqual(broken.stdout.match(/^FAIL.*/gm), [
      'FAIL  Event rules and ticks',
      'FAIL  RBAC and admission policy',
    ]);
  },
} satisfies Scenario;
